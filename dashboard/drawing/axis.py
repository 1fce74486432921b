"""The cancel timeline's time axis, and the spend curve and marks that are placed along it.

Each phase has a scale of its own, so that 3 s of a 50-minute task can be read.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from operator import attrgetter
from typing import Literal, NamedTuple, TypeAlias

from tasks.rules.task import Window
from tasks.rules.units import SECOND, Money, Time

PhaseName: TypeAlias = Literal["run", "before", "window", "unknown", "after"]

WIDTH = 1000  # Places are thousandths of the picture's width, whatever the screen.
_MIN_WIDTHS: dict[PhaseName, int] = {"run": 500, "unknown": 500, "before": 300, "window": 300, "after": 200}
_TICK_GAP = 90
_STEPS = [
    *(step * SECOND // 1000 for step in (1, 2, 5, 10, 20, 50, 100, 200, 500)),
    *(step * unit * SECOND for unit in (1, 60) for step in (1, 2, 5, 10, 15, 30)),
    *(step * 3600 * SECOND for step in (1, 2, 6, 12, 24, 48, 168, 720, 8760)),
]
Steps: TypeAlias = list[tuple[int, Money]]  # at each place, the total from there on

HEIGHT = 1000


class Phase(NamedTuple):
    name: PhaseName
    start: Time
    end: Time
    left: int
    right: int

    @property
    def length(self) -> int:
        return self.end - self.start

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def middle(self) -> int:
        return (self.left + self.right) // 2

    def place(self, time: Time) -> int:
        return self.left + round((time - self.start) * self.width / self.length) if self.length else self.middle

    @property
    def ticks(self) -> list[tuple[int, int]]:
        """Round times since the phase began, each with its place."""
        step = next((step for step in _STEPS if step * self.width >= _TICK_GAP * self.length), self.length)
        places = ((since, self.place(self.start + since)) for since in range(step, self.length, step))
        return [(since, place) for since, place in places if place < self.right - _TICK_GAP // 2]


class Axis(NamedTuple):
    phases: list[Phase]

    def phase_at(self, time: Time) -> Phase:
        """The window includes both of its ends."""
        for phase in self.phases:
            if time < phase.end or (time == phase.end and phase.name != "before"):
                return phase
        return self.phases[-1]

    def place(self, time: Time) -> int:
        return min(max(self.phase_at(time).place(time), 0), WIDTH)

    @property
    def even(self) -> bool:
        """Whether one scale holds throughout, to within 5%."""
        scales = [phase.length / phase.width for phase in self.phases]
        return max(scales) <= 1.05 * min(scales)


def axis(first: Time, last: Time, window: Window | None, ended_at: Time | None) -> Axis:
    """`first` and `last` enclose all that is to be drawn."""
    end = last if ended_at is None else ended_at
    spans: list[tuple[PhaseName, Time, Time]]
    if window is None or window.start is None:
        spans = [("run" if window is None else "unknown", first, end)]
    else:
        spans = [("before", first, window.start)] if first < window.start else []
        spans.append(("window", window.start, end))
    if last > end:
        spans.append(("after", end, last))
    widths = _widths([stop - start for _, start, stop in spans], [_MIN_WIDTHS[name] for name, _, _ in spans])
    edges = [round(edge) for edge in accumulate(widths, initial=0.0)]
    return Axis([Phase(*span, edges[index], edges[index + 1]) for index, span in enumerate(spans)])


def _widths(lengths: list[int], minimums: list[int]) -> list[float]:
    """In proportion to time, but no phase is narrower than its minimum."""
    pinned: dict[int, int] = {}
    while True:
        free = {index: max(length, 1) for index, length in enumerate(lengths) if index not in pinned}
        scale = (WIDTH - sum(pinned.values())) / sum(free.values())
        narrow = {index: minimums[index] for index, length in free.items() if length * scale < minimums[index]}
        if not narrow:
            return [pinned.get(index) or free[index] * scale for index in range(len(lengths))]
        pinned |= narrow


class Curve(NamedTuple):
    """Cumulative spend, as two bounds, since a charge that spans time was spent at no known moment."""

    least: Steps  # if each charge was spent at the end of its time span
    most: Steps  # if each was spent at the start
    ceiling: Money = 0  # the amount at the top of the picture, where that is more than the total

    @property
    def total(self) -> Money:
        return self.least[-1][1]

    @property
    def line(self) -> str:
        """It begins with the first charge, because before that the spend is unknown, not zero."""
        return f"M{self.most[0][0]} {HEIGHT}{self._staircase(self.least)}H{WIDTH}"

    @property
    def area(self) -> str:
        return f"{self.line}V{HEIGHT}Z"

    @property
    def uncertain_area(self) -> str:
        """The area between the bounds, to be filled even-odd; empty when every charge has its moment."""
        if self.least == self.most:
            return ""
        return f"M{self.most[0][0]} {HEIGHT}{self._staircase(self.most)}H{WIDTH}V{HEIGHT}Z{self.area}"

    def _staircase(self, steps: Steps) -> str:
        scale = HEIGHT / max(self.total, self.ceiling, 1)
        return "".join(f"H{place}V{HEIGHT - round(amount * scale)}" for place, amount in steps)


def curve(charges: Iterable[tuple[Time, Time, Money]], axis: Axis) -> Curve:
    """Takes one or more (start, end, amount) in one currency. The result has at most one step for each place."""
    late: Counter[int] = Counter()
    early: Counter[int] = Counter()
    for start, end, amount in charges:
        place = axis.place(end)
        late[place] += amount
        early[place if start == end else axis.place(start)] += amount
    return Curve(_running_total(late), _running_total(early))


def _running_total(amounts: Counter[int]) -> Steps:
    total = 0
    return [(place, total := total + amounts[place]) for place in sorted(amounts)]


class Mark(NamedTuple):
    at: Time
    shape: str
    text: str
    serious: bool = False


class Cluster(NamedTuple):
    """Marks too close to tell apart, drawn as one with their number."""

    phase: Phase
    left: int
    marks: list[Mark]

    @property
    def right(self) -> int:
        return self.phase.place(self.marks[-1].at)

    @property
    def place(self) -> int:
        return (self.left + self.right) // 2

    @property
    def representative(self) -> Mark:
        """The mark that is drawn for the cluster. A harmless one never hides a serious one."""
        return max(self.marks, key=attrgetter("serious"))


def cluster(marks: Iterable[Mark], axis: Axis, min_gap: int) -> list[Cluster]:
    """No cluster crosses the request or the end: which side a mark is on is the point of the picture."""
    clusters: list[Cluster] = []
    for mark in sorted(marks, key=attrgetter("at")):
        phase = axis.phase_at(mark.at)
        place = phase.place(mark.at)
        if clusters and clusters[-1].phase is phase and place - clusters[-1].left < min_gap:
            clusters[-1].marks.append(mark)
        else:
            clusters.append(Cluster(phase, place, [mark]))
    return clusters
