import random
from types import SimpleNamespace

import pytest

from dashboard.drawing.axis import WIDTH
from dashboard.drawing.outline import Line, choose, outline
from dashboard.drawing.waterfall import NARROWEST, bar, time_axis


def timed(start, end=None, last=None, requested=None, charged=None):
    return SimpleNamespace(started_at=start, ended_at=end, last_at=last, requested_at=requested, charged_at=charged)


def test_a_bar_changes_at_the_request_and_a_late_charge_trails_it():
    first, part = timed(0, 60, requested=50, charged=80), timed(20, 100)
    along = time_axis([first, part], 50, now=9999)
    assert bar(first, along, 50) == ([("before", 0, 500), ("since", 500, 600), ("after", 600, 800)], 500)
    assert bar(part, along, 50) == ([("before", 200, 500), ("since", 500, 1000)], None)


def test_a_running_task_is_solid_only_while_it_was_heard():
    quiet, busy = timed(0, last=40), timed(0, last=100)
    assert bar(quiet, time_axis([quiet, busy], None, 9999), None).stretches == [
        ("before", 0, 400),
        ("onward", 400, 1000),
    ]


def test_the_axis_runs_on_only_while_something_outlives_a_request():
    assert time_axis([timed(0, last=40)], None, 500).phases[-1].end == 40
    assert time_axis([timed(0, last=40)], 30, 500).phases[-1].end == 500
    assert time_axis([timed(0, 40, last=400)], 30, 500).phases[-1].end == 40


@pytest.mark.parametrize("at", [0, 49, 50, 100])
def test_a_task_of_a_moment_is_visible_and_on_its_own_side_of_the_request(at):
    [(kind, left, right)] = bar(timed(at, at), time_axis([timed(0, 100)], 50, 100), 50).stretches
    assert right - left == NARROWEST and left >= 0 and right <= WIDTH
    assert (kind, right <= 500) == (("before", True) if at < 50 else ("since", False))


def test_the_rest_is_folded_under_the_nearest_drawn_ancestor():
    parents = [0, 0, 1, 1, 0, 4]
    chosen = choose(parents, [[3]], 3)
    assert outline(parents, chosen) == [Line(0, 0), Line(1, 1), Line(1, 2, [2]), Line(3, 2), Line(0, 1, [4, 5])]


def test_a_task_far_down_is_drawn_without_its_ancestors():
    assert choose([0, *range(9_999)], [[9_000], [5_000]], 100) == {0, 5_000, 9_000}


@pytest.mark.parametrize("seed", range(20))
def test_every_task_is_drawn_or_folded_once_and_in_order(seed):
    chance, parents, path = random.Random(seed), [0], [0]
    for position in range(1, 200):
        del path[max(1, len(path) - chance.choice([0, 0, 1, 2])) :]
        parents.append(path[-1])
        path.append(position)
    lines = outline(parents, choose(parents, [chance.sample(range(200), 50), range(200)], 30))
    drawn = [line.position for line in lines if not line.folded]
    assert len(drawn) == 30 and drawn == sorted(drawn)
    assert sorted(drawn + [each for line in lines for each in line.folded]) == list(range(200))
