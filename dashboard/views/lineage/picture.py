"""A neighbourhood as a picture: folded, laid out, and labelled."""

from collections.abc import Collection
from heapq import nsmallest
from typing import NamedTuple

from dashboard.drawing.folding import MOST_DRAWN, PAGE, Bounds, Fold, Folded, fold
from dashboard.drawing.layers import Key
from dashboard.drawing.layout import Box, Line, Size, lay_out
from dashboard.views.lineage import words
from dashboard.views.lineage.options import Options
from dashboard.wording import Label
from tasks.queries import graph
from tasks.queries.links import Pair
from tasks.queries.neighbourhood import Member, Neighbourhood
from tasks.rules.lineage import is_source

NODE = Size(200, 72)
FOLD = Size(112, 40)
GAP = 56
REST_OF_CONTEXT = Fold("down", 0)
_ROOTS = 24
_COMPACT = Bounds(depth=2, fan=3, tasks=10)


class Node(NamedTuple):
    member: Member
    box: Box
    url: str
    title: str
    state: Label
    warning: Label | None
    classes: str


class Arrow(NamedTuple):
    id: str
    line: Line
    url: str
    kind: str
    label: str
    classes: str


class More(NamedTuple):
    fold: Fold
    box: Box
    line: Line | None
    url: str | None  # None: the picture is full
    hidden: int
    warned: int


class Picture(NamedTuple):
    size: Size
    nodes: list[Node]
    arrows: list[Arrow]
    folds: list[More]
    left_out: int  # links between drawn tasks that there was no room for


def full(around: Neighbourhood, options: Options, selected: int | Pair | None, traced: Collection[Pair]) -> Picture:
    """What is selected changes classes and nothing else, so a click never moves anything."""
    return _picture(around, options, _fold(around, options, Bounds(options.depth)), selected, traced)


def compact(around: Neighbourhood, options: Options) -> Picture:
    return _picture(around, options, _fold(around, options, _COMPACT), None, ())


def _fold(around: Neighbourhood, options: Options, bounds: Bounds) -> Folded:
    def urgency(key: int) -> tuple[int, ...]:
        member = around.members[key]
        return not is_source(member), not member.warned, not member.discarded, not member.known, key

    room = min(_ROOTS + PAGE * options.unfolded.count(REST_OF_CONTEXT), MOST_DRAWN)
    roots = sorted(nsmallest(room, around.roots, key=urgency))
    folded = fold(roots, around.sides, urgency, bounds._replace(tasks=bounds.tasks + len(roots)), options.unfolded)
    if rest := set(around.roots).difference(folded.drawn):
        folded.folds[REST_OF_CONTEXT] = list(rest)
    return folded


def _picture(
    around: Neighbourhood, options: Options, folded: Folded, selected: int | Pair | None, traced: Collection[Pair]
) -> Picture:
    members, drawn, roots = around.members, set(folded.drawn), set(around.roots)
    pairs = [(up, key) for key in folded.drawn for up in around.sides["up"].get(key, ()) if up in drawn]
    pairs.sort(key=lambda pair: not around.links[pair].marked)
    stubs = {at: (at, at.task) if at.side == "up" else (at.task, at) for at in folded.folds if at.task in drawn}
    sizes: dict[Key, Size] = {**dict.fromkeys(folded.drawn, NODE), **dict.fromkeys(folded.folds, FOLD)}
    layout = lay_out(sizes, [*stubs.values(), *pairs], GAP)
    tasks = graph.folded([key for key in drawn if members[key].known])

    def node(key: int) -> Node:
        member = members[key]
        title = (tasks[key].title or tasks[key].type) if key in tasks else "A task" if member.hidden else member.id
        warning = words.flag(member)
        classes = _classes(
            root=key in roots,
            selected=key == selected,
            faint=not member.known,
            stopped=is_source(member),
            warned=member.warned,
            discarded=member.warned and member.discarded,
        )
        return Node(
            member, layout.boxes[key], options.selecting(key), title or "", words.state(member), warning, classes
        )

    def arrow(pair: Pair) -> Arrow:
        link = around.links[pair]
        label = f"{words.kinds(link)}: {words.name(members[pair[1]])} rests on {words.name(members[pair[0]])}"
        settled = link.marked and members[pair[1]].known and not members[pair[1]].warned
        classes = _classes(marked=link.marked, settled=settled, traced=pair in traced, selected=pair == selected)
        kind = link.kinds[0] if link.kinds else "untold"
        return Arrow("{}_{}".format(*pair), layout.lines[pair], options.selecting(pair), kind, label, classes)

    def more(at: Fold, keys: list[int]) -> More:
        url = options.url(unfolded=(*options.unfolded, at)) if len(drawn) < MOST_DRAWN else None
        line = layout.lines.get(stubs[at]) if at in stubs else None
        return More(at, layout.boxes[at], line, url, len(keys), sum(members[key].warned for key in keys))

    nodes = sorted(map(node, drawn), key=lambda found: found.box)  # The keyboard goes through them in this order.
    arrows = [arrow(pair) for pair in reversed(pairs) if pair in layout.lines]  # Marked ones are painted last.
    return Picture(layout.size, nodes, arrows, [more(*item) for item in folded.folds.items()], len(pairs) - len(arrows))


def _classes(**flags: bool) -> str:
    return " ".join(name for name, on in flags.items() if on)
