"""Moments on the cancel timeline. Those too close to tell apart are drawn as one, with their number."""

from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from dashboard.drawing.axis import Axis, Phase
from tasks.rules.units import Time


class Mark(NamedTuple):
    at: Time
    shape: str
    text: str
    grave: bool = False


class Cluster(NamedTuple):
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
    def face(self) -> Mark:
        """The mark that stands for all: a harmless one never hides a grave one."""
        return max(self.marks, key=attrgetter("grave"))


def cluster(marks: Iterable[Mark], axis: Axis, room: int) -> list[Cluster]:
    """No cluster crosses the request or the end: which side a mark is on is the point of the picture."""
    clusters: list[Cluster] = []
    for mark in sorted(marks, key=attrgetter("at")):
        phase = axis.phase_at(mark.at)
        place = phase.place(mark.at)
        if clusters and clusters[-1].phase is phase and place - clusters[-1].left < room:
            clusters[-1].marks.append(mark)
        else:
            clusters.append(Cluster(phase, place, [mark]))
    return clusters
