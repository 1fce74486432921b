"""Which tasks of a large graph are drawn, and which are folded into "N more"."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from heapq import nsmallest
from typing import Any, Literal, NamedTuple, TypeAlias

Side: TypeAlias = Literal["up", "down"]

PAGE = 12  # tasks that one click unfolds
MOST_DRAWN = 500  # however much is unfolded


class Fold(NamedTuple):
    """The neighbours on one side of a task that are not drawn."""

    side: Side
    task: int

    def __str__(self) -> str:
        return f"{self.side}{self.task}"


class Bounds(NamedTuple):
    depth: int
    fan: int = 6
    tasks: int = 150


class Folded(NamedTuple):
    drawn: list[int]
    folds: dict[Fold, list[int]]


def fold(
    roots: Sequence[int],
    sides: Mapping[Side, Mapping[int, Sequence[int]]],
    urgency: Callable[[int], Any],
    bounds: Bounds,
    unfolded: Iterable[Fold] = (),
) -> Folded:
    """Walk outwards from the roots, keeping the most urgent (lowest) where a task has many neighbours.

    What is unfolded comes after all else and in the order given, so that a click only ever adds tasks.
    """
    drawn = dict.fromkeys(roots)
    reached = dict.fromkeys(Fold(side, root) for root in roots for side in sides)

    def undrawn(at: Fold) -> list[int]:
        return [task for task in sides[at.side].get(at.task, ()) if task not in drawn]

    def draw(at: Fold, most: int) -> list[Fold]:
        tasks = undrawn(at)
        if len(tasks) > most + 1:  # "1 more" would take the room of the task that it hides.
            tasks = nsmallest(most, tasks, key=urgency)
        drawn.update(dict.fromkeys(sorted(tasks)))
        # A task that was drawn on another way here is walked too, or a cycle would hide what lies beyond it.
        onward = (Fold(at.side, task) for task in sorted(sides[at.side].get(at.task, ())) if task in drawn)
        new_steps = [step for step in onward if step not in reached]
        reached.update(dict.fromkeys(new_steps))
        return new_steps

    queue = deque((at, 0) for at in reached)
    while queue and len(drawn) < bounds.tasks:
        at, depth = queue.popleft()
        if depth < bounds.depth:
            queue.extend((step, depth + 1) for step in draw(at, bounds.fan))
    for at in unfolded:
        if at in reached and len(drawn) < MOST_DRAWN:
            draw(at, PAGE)
    return Folded(list(drawn), {at: tasks for at in reached if (tasks := undrawn(at))})
