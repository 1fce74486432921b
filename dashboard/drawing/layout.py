"""Places for the boxes of a directed graph, from left to right, and lines that pass between them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple, TypeAlias

from dashboard.drawing.layers import Key, Neighbours, Pair, adjacency, assign_columns, order_columns

Point: TypeAlias = tuple[int, int]

MARGIN = 20
ROW_GAP = 20
MOST_LINES = 800
MOST_BENDS = 3000  # A line bends once in each column that it passes. Dense graphs would need millions.
_PORT_GAP = 14  # between the lines at one side of a box, so that no arrowhead hides another
_ROUNDS = 3


class Size(NamedTuple):
    width: int
    height: int


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def middle(self) -> int:
        return self.y + self.height // 2


class Line(NamedTuple):
    points: list[Point]  # from tail to head

    @property
    def backwards(self) -> bool:
        return self.points[0][0] > self.points[-1][0]

    @property
    def path(self) -> str:
        steps = ["M{} {}".format(*self.points[0])]
        for (x0, y0), (x1, y1) in pairwise(self.points):
            bend = (x0 + x1) // 2
            steps.append(f"H{x1}" if y0 == y1 else f"C{bend} {y0} {bend} {y1} {x1} {y1}")
        return "".join(steps)

    @property
    def head(self) -> str:
        """The transform for an arrowhead that is drawn pointing right, with its tip at the origin."""
        return "translate({} {})".format(*self.points[-1]) + (" rotate(180)" if self.backwards else "")


class Layout(NamedTuple):
    boxes: dict[Key, Box]
    lines: dict[Pair, Line]  # in a very dense graph, some pairs are left out
    size: Size
    columns: int


class _Bend(NamedTuple):
    pair: Pair
    column: int


def lay_out(sizes: Mapping[Key, Size], pairs: Sequence[Pair], column_gap: int = 72) -> Layout:
    """`sizes` has at least one box. Earlier boxes go nearer the top, and earlier pairs are the last to be left out."""
    nodes = list(sizes)
    column = assign_columns(nodes, pairs)
    rank = {node: place for place, node in enumerate(nodes)}
    chains: dict[Pair, list[Key]] = {}
    for pair in sorted(_within_limits(pairs, column), key=lambda pair: (rank[pair[0]], rank[pair[1]])):
        first, last = sorted(pair, key=column.__getitem__)
        bends = [_Bend(pair, step) for step in range(column[first] + 1, column[last])]
        column.update((bend, bend.column) for bend in bends)
        chains[pair] = [first, *bends, last]

    left, right = adjacency(step for chain in chains.values() for step in pairwise(chain))
    columns = order_columns(column, nodes, left, right)
    heights = {node: sizes[node].height if node in sizes else 0 for node in column}
    middles = _middles(columns, heights, left, right)
    top = min(middles[node] - heights[node] / 2 for node in column) - MARGIN

    widths = [max((sizes[node].width for node in members if node in sizes), default=0) for members in columns]
    xs = list(accumulate((width + column_gap for width in widths), initial=MARGIN))
    boxes = {}
    for node, place in column.items():
        width, height = sizes.get(node, (widths[place], 0))
        boxes[node] = Box(xs[place], round(middles[node] - height / 2 - top), width, height)

    starts = _attachment_heights({pair: chain[:2] for pair, chain in chains.items()}, boxes)
    ends = _attachment_heights({pair: chain[:-3:-1] for pair, chain in chains.items()}, boxes)
    lines = {}
    for pair, chain in chains.items():
        start, *passed, end = (boxes[node] for node in chain)
        points = [(start.x + start.width, starts[pair]), (start.x + widths[column[chain[0]]], starts[pair])]
        points += [(x, bend.y) for bend in passed for x in (bend.x, bend.x + bend.width)]
        points = list(dict.fromkeys([*points, (end.x, ends[pair])]))
        lines[pair] = Line(points if chain[0] == pair[0] else points[::-1])
    size = Size(xs[-1] - column_gap + MARGIN, max(box.y + box.height for box in boxes.values()) + MARGIN)
    return Layout({node: boxes[node] for node in nodes}, lines, size, len(columns))


def _within_limits(pairs: Sequence[Pair], column: Mapping[Key, int]) -> list[Pair]:
    """The pairs to draw: one line for each box first, then others up to MOST_LINES and MOST_BENDS."""
    bends = {pair: abs(column[pair[0]] - column[pair[1]]) - 1 for pair in pairs}
    kept: dict[Pair, None] = {}
    joined: set[Key] = set()
    for pair in pairs:
        if not bends[pair] and not joined.issuperset(pair):
            kept[pair] = None
            joined.update(pair)
    spare = MOST_BENDS
    for pair in sorted(pairs, key=bends.__getitem__):
        if len(kept) >= MOST_LINES or bends[pair] > spare:
            break
        kept[pair] = None
        spare -= bends[pair]
    return list(kept)


def _middles(
    columns: list[list[Key]], heights: Mapping[Key, int], left: Neighbours, right: Neighbours
) -> dict[Key, float]:
    """Each node as near to its neighbours as the order allows, working outwards from the tallest column."""
    packed = [
        list(accumulate(((heights[a] + heights[b]) / 2 + ROW_GAP for a, b in pairwise(members)), initial=0.0))
        for members in columns
    ]
    middles = {
        node: offset - offsets[-1] / 2
        for members, offsets in zip(columns, packed, strict=True)
        for node, offset in zip(members, offsets, strict=False)
    }

    def align(steps: range, towards: Neighbours) -> None:
        for step in steps:
            targets = [fmean([middles[other] for other in towards[node] or [node]]) for node in columns[step]]
            middles.update(zip(columns[step], _spread(targets, packed[step]), strict=False))

    count = len(columns)
    tallest = max(range(count), key=lambda step: packed[step][-1])
    for _ in range(_ROUNDS):
        align(range(1, tallest + 1), left)
        align(range(count - 2, tallest - 1, -1), right)
        align(range(tallest - 1, -1, -1), right)
        align(range(tallest + 1, count), left)
    return middles


def _spread(targets: list[float], packed: list[float]) -> list[float]:
    """The places nearest to `targets` that are at least as far apart as `packed`. Colliding nodes move together."""
    blocks: list[tuple[float, int]] = []
    for target, offset in zip(targets, packed, strict=False):
        total, count = target - offset, 1
        while blocks and blocks[-1][0] / blocks[-1][1] > total / count:
            above, size = blocks.pop()
            total, count = total + above, count + size
        blocks.append((total, count))
    shifts = (total / count for total, count in blocks for _ in range(count))
    return [shift + offset for shift, offset in zip(shifts, packed, strict=False)]


def _attachment_heights(steps: Mapping[Pair, Sequence[Key]], boxes: Mapping[Key, Box]) -> dict[Pair, int]:
    """How high each line meets its box. `steps` gives that box, and the next thing along the line."""
    meeting: dict[Key, list[Pair]] = defaultdict(list)
    for pair in sorted(steps, key=lambda pair: boxes[steps[pair][1]].middle):
        meeting[steps[pair][0]].append(pair)
    heights = {}
    for node, pairs in meeting.items():
        gap = min(_PORT_GAP, 0.7 * boxes[node].height / len(pairs))
        for place, pair in enumerate(pairs):
            heights[pair] = boxes[node].middle + round((place - (len(pairs) - 1) / 2) * gap)
    return heights
