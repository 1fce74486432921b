"""Cumulative spend. A charge that spans time was spent at no known moment, so the curve is a pair of bounds."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from dashboard.drawing.axis import WIDTH, Axis
from tasks.rules.units import Money, Time

Steps: TypeAlias = list[tuple[int, Money]]  # at each place, the total from there on

HEIGHT = 1000


class Curve(NamedTuple):
    least: Steps  # had each charge been spent as its span ended
    most: Steps  # had each been spent as its span began

    @property
    def total(self) -> Money:
        return self.least[-1][1]

    @property
    def line(self) -> str:
        """It begins with the first charge: no report is not a report of nothing."""
        return f"M{self.most[0][0]} {HEIGHT}{self._climb(self.least)}H{WIDTH}"

    @property
    def area(self) -> str:
        return f"{self.line}V{HEIGHT}Z"

    @property
    def doubt(self) -> str:
        """The area between the bounds, to be filled even-odd; empty when every charge has its moment."""
        if self.least == self.most:
            return ""
        return f"M{self.most[0][0]} {HEIGHT}{self._climb(self.most)}H{WIDTH}V{HEIGHT}Z{self.area}"

    def _climb(self, steps: Steps) -> str:
        scale = HEIGHT / (self.total or 1)
        return "".join(f"H{place}V{HEIGHT - round(amount * scale)}" for place, amount in steps)


def curve(charges: Iterable[tuple[Time, Time, Money]], axis: Axis) -> Curve:
    """From at least one (start, end, amount), all in one currency. Its size is bounded by the axis, not by them."""
    late: Counter[int] = Counter()
    early: Counter[int] = Counter()
    for start, end, amount in charges:
        place = axis.place(end)
        late[place] += amount
        early[place if start == end else axis.place(start)] += amount
    return Curve(_running(late), _running(early))


def _running(amounts: Counter[int]) -> Steps:
    total = 0
    return [(place, total := total + amounts[place]) for place in sorted(amounts)]
