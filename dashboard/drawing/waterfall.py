"""The bars of a workflow's tasks, along one time axis."""

from collections.abc import Collection
from typing import NamedTuple, Protocol

from dashboard.drawing.axis import WIDTH, Axis, axis
from tasks.rules.task import Window
from tasks.rules.units import Time

NARROWEST = 4  # so that a task of a moment can be seen
TICK_GAP = 160  # The bars share the page's width with the names and figures.


class Timed(Protocol):
    started_at: Time
    ended_at: Time | None
    last_at: Time | None
    requested_at: Time | None
    charged_at: Time | None


class Stretch(NamedTuple):
    kind: str  # "before" or "since" the cancel request, "after" its own end, or "onward": not ended, and not heard
    left: int
    right: int


class Bar(NamedTuple):
    stretches: list[Stretch]
    request: int | None  # the task's own cancel request


def _last(task: Timed) -> Time:
    """A decision may come days after the end, so of an ended task only charges count."""
    end = task.last_at if task.ended_at is None else task.ended_at
    return max(at for at in (task.started_at, end, task.charged_at) if at is not None)


def time_axis(tasks: Collection[Timed], requested_at: Time | None, now: Time) -> Axis:
    """It ends at the last news, so an idle page does not change. Only after a cancel request does it run on."""
    first = min(task.started_at for task in tasks)
    last = max(max(_last(task), task.requested_at or first) for task in tasks)
    if requested_at is None:
        return axis(first, last, None, None)
    if any(task.ended_at is None for task in tasks):
        last = max(last, now)
    return axis(min(first, requested_at), last, Window(requested_at, None), None)


def bar(task: Timed, along: Axis, requested_at: Time | None) -> Bar:
    last = _last(task)
    start, end = task.started_at, last if task.ended_at is None else max(task.ended_at, task.started_at)
    left, right = along.place(start), along.place(end)
    if requested_at is not None and start < requested_at < end:
        line = along.place(requested_at)
        stretches = [Stretch("before", left, line), Stretch("since", line, right)]
    elif requested_at is not None and start >= requested_at:
        left = min(left, WIDTH - NARROWEST)
        stretches = [Stretch("since", left, max(right, left + NARROWEST))]
    else:  # It is widened to the left, so that it never seems to cross the request.
        right = max(right, NARROWEST)
        stretches = [Stretch("before", min(left, right - NARROWEST), right)]
    if task.ended_at is None:
        stretches.append(Stretch("onward", right, WIDTH))
    elif task.charged_at is not None and task.charged_at > end:
        stretches.append(Stretch("after", right, along.place(task.charged_at)))
    return Bar(stretches, None if task.requested_at is None else along.place(task.requested_at))


def ticks(along: Axis) -> list[tuple[int, int, bool]]:
    """Each tick's time since its phase began, its place, and whether it counts from the request."""
    found = []
    for phase in along.phases:
        some = phase.ticks if phase.length else []
        if some and some[0][1] - phase.left < TICK_GAP:
            some = some[1::2]
        found += [(since, place, phase.name == "window") for since, place in some]
    return found
