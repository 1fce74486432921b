"""Every task of a neighbourhood as a row, however deep and whether or not it is drawn."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dashboard.views.lineage import words
from dashboard.wording import Label
from tasks.queries.neighbourhood import Link, Member, Neighbourhood

_POSITIONS = {("up",): "upstream", ("down",): "downstream", ("up", "down"): "both", (): "root"}


class Row(NamedTuple):
    member: Member
    position: str
    distance: int
    via: Member | None  # its neighbour on a shortest way to the task or context in question
    link: Link | None  # between the two

    @property
    def flag(self) -> Label | None:
        return words.flag(self.member)

    @property
    def kinds(self) -> str:
        return words.kinds(self.link) if self.link else ""


def rows(around: Neighbourhood, keys: Iterable[int]) -> Iterator[Row]:
    for key in keys:
        reach = {side: found[key] for side, found in around.reach.items() if key in found}
        row = Row(around.members[key], _POSITIONS[tuple(reach)], 0, None, None)
        if reach:
            side = min(reach, key=reach.__getitem__)
            distance, via = reach[side]
            link = around.links[(key, via) if side == "up" else (via, key)]
            row = row._replace(distance=distance, via=around.members[via], link=link)
        yield row
