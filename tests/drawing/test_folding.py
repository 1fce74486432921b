from itertools import pairwise

from dashboard.drawing.folding import MOST_DRAWN, PAGE, Bounds, Fold, fold
from dashboard.drawing.layers import adjacency
from dashboard.drawing.text import clip

BOUNDS = Bounds(depth=3)


def folded(pairs, bounds=BOUNDS, unfolded=(), urgent=()):
    up, down = adjacency(pairs)
    return fold([0], {"up": up, "down": down}, lambda task: (task not in urgent, task), bounds, unfolded)


def fan(width):
    return [(0, task) for task in range(1, width + 1)]


def test_a_wide_fan_keeps_its_urgent_tasks_and_folds_the_rest():
    found = folded(fan(100), urgent={77})
    assert found.drawn == [0, 1, 2, 3, 4, 5, 77]
    assert len(found.folds[Fold("down", 0)]) == 94


def test_one_task_is_never_folded_out_of_a_fan():
    assert folded(fan(7)) == (list(range(8)), {})


def test_unfolding_only_adds():
    once, twice = (folded(fan(100), unfolded=[Fold("down", 0)] * clicks).drawn for clicks in (1, 2))
    assert twice[: len(once)] == once
    assert len(twice) == len(once) + PAGE


def test_what_lies_past_the_depth_is_a_fold_that_opens():
    chain = list(pairwise(range(-5, 6)))
    assert folded(chain, Bounds(depth=1)).folds == {Fold("up", -1): [-2], Fold("down", 1): [2]}
    assert folded(chain, Bounds(depth=1), [Fold("down", 1), Fold("down", 2)]).drawn == [0, -1, 1, 2, 3]


def test_a_fold_of_a_task_that_is_not_drawn_is_ignored():
    assert folded(list(pairwise(range(9))), unfolded=[Fold("down", 7), Fold("up", 99)]).drawn == [0, 1, 2, 3]


def test_a_cycle_does_not_hide_what_lies_beyond_it():
    assert folded([(0, 1), (1, 0), (1, 2), (3, 1)]).drawn == [0, 1, 3, 2]


def test_the_picture_stays_bounded():
    tree = [((task - 1) // 5, task) for task in range(1, 5000)]
    assert len(folded(tree, Bounds(depth=50)).drawn) <= BOUNDS.tasks + BOUNDS.fan
    assert len(folded(fan(5000), unfolded=[Fold("down", 0)] * 100).drawn) <= MOST_DRAWN + PAGE


def test_labels_are_cut_to_one_line_by_their_width():
    assert clip("a\n b", 10) == "a b"
    assert clip("abcdefghijkl", 10) == "abcdefghi…"
    assert clip("翻訳する五つの文書", 10) == "翻訳する…"
