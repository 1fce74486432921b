"""Model calls as bars, and their estimate as a line."""

import random

import pytest

from dashboard.drawing.axis import WIDTH, axis
from dashboard.drawing.calls import MOST_ROWS, ramp, rows
from tasks.rules.task import ModelCall, Window
from tasks.rules.units import SECOND

HOUR = 3600 * SECOND
END = HOUR + SECOND // 4
SHORT_WINDOW = axis(0, END, Window(HOUR, END), END)


def calls(*spans):
    return [ModelCall(str(index), "finished", since, at) for index, (since, at) in enumerate(spans)]


def drawn(spans, scale):
    return [[(bar.left, bar.right, bar.count) for bar in row] for row in rows(calls(*spans), scale)]


def test_calls_in_turn_share_a_row_and_overlapping_ones_do_not():
    spans = [(0, 300), (300, 500), (100, 400), (600, 1000)]
    assert drawn(spans, axis(0, 1000, None, 1000)) == [[(0, 300, 1), (300, 500, 1), (600, 1000, 1)], [(100, 400, 1)]]


def test_a_call_of_seconds_is_seen_to_begin_before_a_short_window_after_an_hour():
    assert drawn([(HOUR - 10 * SECOND, HOUR + SECOND // 5)], SHORT_WINDOW) == [[(688, 940, 1)]]


def test_short_calls_are_not_merged_across_the_request():
    spans = [(HOUR - 40, HOUR - 30), (HOUR - 20, HOUR - 10), (HOUR + 10, HOUR + 20)]
    assert drawn(spans, SHORT_WINDOW) == [[(700, 700, 2), (700, 700, 1)]]


@pytest.mark.parametrize("longest", [0, SECOND, 60 * SECOND, HOUR])
def test_thousands_of_calls_are_a_small_picture_that_counts_them_all(longest):
    chance = random.Random(longest)
    starts = [chance.randrange(HOUR) for _ in range(5000)]
    spans = [(start, min(END, start + chance.randint(0, longest))) for start in starts]
    found = drawn(spans, SHORT_WINDOW)
    assert len(found) <= MOST_ROWS
    assert all(len(row) <= WIDTH // 6 for row in found)
    assert sum(count for row in found for _, _, count in row) == 5000
    points = ramp([(*span, 7) for span in spans], SHORT_WINDOW).points
    assert len(points) <= 2 * (WIDTH + 1)
    assert points[-1][1] == pytest.approx(1)


def test_a_stretched_window_gets_only_its_share_of_an_estimate():
    points = dict(ramp([(HOUR - 3 * SECOND // 4, END, 100)], SHORT_WINDOW).points)
    assert points == pytest.approx({700: 0.75, 1000: 1})
