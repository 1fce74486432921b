"""A task's model calls as bars along the time axis, and their estimated cost as a line of its own."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from dashboard import wording
from dashboard.drawing.axis import HEIGHT, WIDTH, Axis
from tasks.rules.calls import estimate
from tasks.rules.task import Ledger, ModelCall, Task
from tasks.rules.units import Money, Time

MOST_ROWS = 4  # in one lane; calls that overlap more deeply than this share bars
_NARROW = 12  # places; bars that are narrower and closer than this cannot be told apart
_LABELLED = 200  # places; a narrower bar has no room for a label on a phone
_LANES = {
    "finished": "Finished calls",
    "failed": "Failed calls",
    "lost": "End unknown",
    "aborted": "Aborted calls",
    "inFlight": "Calls in flight",
}


@dataclass(slots=True)
class Bar:
    first: ModelCall
    left: int
    right: int
    end: Time
    count: int = 1
    crowded: bool = False  # it is made of calls that are too narrow to draw

    @property
    def text(self) -> str:
        if self.count == 1:
            return wording.call_text(self.first)
        return f"{wording.model_calls(self.count)} in {wording.duration(self.end - self.first.since)}"

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def middle(self) -> int:
        return (self.left + self.right) // 2

    @property
    def label(self) -> str:
        """A bar that crosses from one scale to another cannot be measured by eye."""
        if self.width < _LABELLED:
            return ""
        return wording.model_calls(self.count) if self.count > 1 else wording.duration(self.end - self.first.since)


class CallLane(NamedTuple):
    """The calls in one state, so that a word tells them from the others."""

    state: str
    calls: list[ModelCall]
    rows: list[list[Bar]]

    @property
    def name(self) -> str:
        return _LANES[self.state]

    @property
    def size(self) -> int:
        return len(self.calls)


def call_lanes(calls: Sequence[ModelCall], axis: Axis, running: bool) -> list[CallLane]:
    """A running task keeps its lane of calls in flight between two calls, so that its live page does not jump."""
    by_state = {state: [call for call in calls if call.state == state] for state in _LANES}
    kept = "inFlight" if running and calls else None
    return [
        CallLane(state, some, rows(some, axis) or [[]]) for state, some in by_state.items() if some or state == kept
    ]


def rows(calls: Iterable[ModelCall], axis: Axis) -> list[list[Bar]]:
    """Calls that overlap get rows of their own. The number of bars is bounded by the picture, not by the calls."""
    found: list[list[Bar]] = []
    for call in sorted(calls, key=attrgetter("since", "at")):
        left, right = axis.place(call.since), axis.place(call.at)
        narrow = right - left < _NARROW
        if not narrow and (phase := axis.phase_at(call.since)).name == "before" and call.at > phase.end:
            left = min(left, phase.right - _NARROW)  # Seconds of an hour have no width, but it did begin earlier.
        row = next((row for row in found if row[-1].end <= call.since), None)
        if row is None and len(found) < MOST_ROWS:
            found.append([Bar(call, left, right, call.at, crowded=narrow)])
            continue
        row = row or min(found, key=lambda row: row[-1].end)
        last = row[-1]
        close = narrow and last.crowded and left - last.right < _NARROW
        # Which side of the request a call is on is the point of the picture.
        if last.end > call.since or (close and axis.phase_at(last.end) is axis.phase_at(call.at)):
            last.right, last.end, last.count = max(last.right, right), max(last.end, call.at), last.count + 1
        else:
            row.append(Bar(call, left, right, call.at, crowded=narrow))
    return found


class Ramp(NamedTuple):
    """A cumulative estimate. It rises evenly while a call runs, unlike the steps of what was reported."""

    points: Sequence[tuple[int, float]]  # a place, and the share of the picture's height by then

    @property
    def line(self) -> str:
        return "M" + "L".join(f"{place} {HEIGHT - round(share * HEIGHT)}" for place, share in self.points) + f"H{WIDTH}"

    @property
    def outline(self) -> str:
        """The area under the line, as a polygon in shares of the picture."""
        corners = [*self.points, (WIDTH, self.points[-1][1]), (WIDTH, 0.0)]
        return " ".join(f"{place / WIDTH:g},{1 - share:.3g}" for place, share in corners)


class Estimated(NamedTuple):
    currency: str
    total: Money
    ramp: Ramp


def estimates(task: Task, calls: Sequence[ModelCall], axis: Axis) -> list[Estimated]:
    """What the task's total lacks, by currency. That of calls too old to be in `calls` is there from the start."""
    found, first = [], axis.phases[0].start
    for currency, total in sorted(estimate(task).missing.money.items()):
        pieces = [piece for call in calls for piece in _pieces(call, currency, task.requested_at)]
        if (older := total - sum(amount for _, _, amount in pieces)) > 0:
            pieces.append((first, first, older))
        if total:
            found.append(Estimated(currency, total, ramp(pieces, axis, task.ledgers.get(currency, Ledger()).total)))
    return found


def _pieces(call: ModelCall, currency: str, requested_at: Time | None) -> Iterator[tuple[Time, Time, Money]]:
    if not call.estimate or not (amount := call.estimate.money.get(currency)):
        return
    if requested_at is not None and call.since < requested_at <= call.at:
        inside = min(amount, call.in_window.money.get(currency, 0)) if call.in_window else 0
        yield call.since, requested_at, amount - inside
        yield requested_at, call.at, inside
    else:
        yield call.since, call.at, amount


def ramp(pieces: Sequence[tuple[Time, Time, Money]], axis: Axis, ceiling: Money = 0) -> Ramp:
    """Takes one or more (start, end, amount). The result has at most two points for each place."""
    top = max(sum(amount for _, _, amount in pieces), ceiling, 1)
    edges = [phase.end for phase in axis.phases]
    jumps: dict[int, float] = defaultdict(float)
    bends: dict[int, float] = defaultdict(float)
    for start, end, amount in pieces:
        # Each phase has its own scale, so a piece is cut where the scale changes.
        for since, until in pairwise([start, *(edge for edge in edges if start < edge < end), end]):
            share = amount / top * ((until - since) / (end - start) if end > start else 1)
            left, right = axis.place(since), axis.place(until)
            if right > left:
                bends[left] += share / (right - left)
                bends[right] -= share / (right - left)
            else:
                jumps[left] += share
    points: list[tuple[int, float]] = []
    height, slope, before = 0.0, 0.0, 0
    for place in sorted(jumps.keys() | bends.keys()):
        height += slope * (place - before)
        points.append((place, height))
        if place in jumps:
            points.append((place, height := height + jumps[place]))
        slope, before = slope + bends.get(place, 0), place
    return Ramp(points)
