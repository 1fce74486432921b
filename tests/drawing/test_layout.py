from itertools import combinations, pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.drawing.layers import adjacency, crossings
from dashboard.drawing.layout import MOST_LINES, Size, lay_out

BOX = Size(200, 60)

graphs = st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)).filter(lambda p: p[0] != p[1]), unique=True)


def draw(pairs, nodes=()):
    return lay_out(dict.fromkeys([*nodes, *(node for pair in pairs for node in pair)], BOX), pairs)


def crossed(layout, pairs):
    columns = {}
    for node, box in sorted(layout.boxes.items(), key=lambda item: item[1]):
        columns.setdefault(box.x, []).append(node)
    return crossings(list(columns.values()), adjacency(pairs)[1])


@given(graphs)
@settings(derandomize=True, max_examples=60, deadline=None)
def test_any_graph_has_boxes_apart_and_lines_that_join_them_and_pass_through_none(pairs):
    layout = draw(pairs, range(12))

    for a, b in combinations(layout.boxes.values(), 2):
        assert a.x != b.x or abs(a.y - b.y) > BOX.height
    for box in layout.boxes.values():
        assert 0 <= box.x <= layout.size.width - box.width
        assert 0 <= box.y <= layout.size.height - box.height
    assert set(layout.lines) == set(pairs)
    for pair, line in layout.lines.items():
        for node, (x, y) in zip(pair, (line.points[0], line.points[-1]), strict=True):
            box = layout.boxes[node]
            assert x in (box.x, box.x + box.width)
            assert box.y < y < box.y + box.height
        for x, y in line.points[1:-1]:
            assert not any(b.x <= x <= b.x + b.width and b.y <= y <= b.y + b.height for b in layout.boxes.values())


@given(graphs)
@settings(derandomize=True, max_examples=60, deadline=None)
def test_without_a_cycle_every_line_runs_to_the_right(pairs):
    layout = draw(sorted({tuple(sorted(pair)) for pair in pairs}), reversed(range(12)))
    assert not any(line.backwards for line in layout.lines.values())


@given(st.lists(st.integers(0, 1000), min_size=1, max_size=40), st.booleans())
@settings(derandomize=True, max_examples=40, deadline=None)
def test_a_tree_has_no_crossing(choices, upstream):
    pairs = [(choice % child, child)[:: -1 if upstream else 1] for child, choice in enumerate(choices, 1)]
    assert crossed(draw(pairs, [0]), pairs) == 0


def test_crossings_are_counted():
    assert crossings([["a", "b", "c"], ["x", "y", "z"]], adjacency(["az", "by", "cx", "ay"])[1]) == 4


def test_crossings_that_the_given_order_makes_are_undone():
    pairs = ["ra", "rb", "rc", "ax", "by", "cx", "ay"]
    pairs = [tuple(pair) for pair in pairs]
    assert crossed(draw(pairs), pairs) == 0


def test_a_chain_is_a_straight_line():
    layout = draw(list(pairwise(range(400))))
    assert len({box.y for box in layout.boxes.values()}) == 1
    assert layout.columns == 400


def test_two_tasks_that_name_each_other_get_two_lines_apart():
    lines = draw([("a", "b"), ("b", "a")]).lines
    assert [lines["a", "b"].backwards, lines["b", "a"].backwards] == [False, True]
    assert set(lines["a", "b"].points).isdisjoint(lines["b", "a"].points)
    assert lines["b", "a"].head.endswith("rotate(180)")


def test_a_graph_too_dense_to_read_loses_lines_but_no_box_is_left_alone():
    layout = draw(list(combinations(range(150), 2)))
    assert len(layout.lines) <= MOST_LINES
    assert set(pairwise(range(150))) <= set(layout.lines)
