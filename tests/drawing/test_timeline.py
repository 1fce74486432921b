from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.drawing.axis import WIDTH, Mark, axis, cluster, curve
from tasks.rules.task import Window
from tasks.rules.units import SECOND

REQUEST, END = 3000 * SECOND, 3003 * SECOND
BRIEF_WINDOW = axis(0, END + SECOND, Window(REQUEST, END), END)
PLAIN = axis(0, 1000, None, 1000)


def names(found):
    return [phase.name for phase in found.phases]


def test_three_seconds_of_fifty_minutes_get_room_and_the_axis_admits_it():
    assert [(phase.name, phase.width) for phase in BRIEF_WINDOW.phases] == [
        ("before", 500),
        ("window", 300),
        ("after", 200),
    ]
    assert not BRIEF_WINDOW.even


def test_a_long_window_keeps_the_true_proportions():
    found = axis(0, 100, Window(60, 100), 100)
    assert found.even
    assert found.place(60) == 600


def test_both_ends_belong_to_the_window():
    times = (REQUEST - 1, REQUEST, END, END + 1)
    assert [BRIEF_WINDOW.phase_at(time).name for time in times] == ["before", "window", "window", "after"]


def test_an_unknown_start_is_not_drawn_as_a_window():
    assert names(axis(0, 20, Window(None, 10), 10)) == ["unknown", "after"]


def test_an_open_window_runs_to_the_edge():
    assert axis(0, 20, Window(10, None), None).phases[-1] == ("window", 10, 20, 500, WIDTH)


@given(st.lists(st.integers(0, 10**15) | st.integers(0, 3), min_size=4, max_size=4), st.booleans(), st.booleans())
@settings(derandomize=True, max_examples=100, deadline=None)
def test_any_axis_is_filled_and_never_runs_backwards(times, requested, ended):
    first, request, end, last = times = sorted(times)
    ended_at = end if ended else None
    found = axis(first, last, Window(request, ended_at) if requested else None, ended_at)
    places = [found.place(time) for time in times]
    assert places == sorted(places)
    assert (found.phases[0].left, found.phases[-1].right) == (0, WIDTH)
    assert all(phase.width >= 200 and len(phase.ticks) < 12 for phase in found.phases)


def test_charges_with_a_moment_make_one_line_that_begins_at_the_first():
    found = curve([(200, 200, 1), (600, 600, 3)], PLAIN)
    assert found.line == "M200 1000H200V750H600V0H1000"
    assert found.uncertain_area == ""


def test_a_charge_that_spans_time_is_a_pair_of_bounds():
    found = curve([(100, 100, 1), (200, 700, 3)], PLAIN)
    assert found.least == [(100, 1), (700, 4)]
    assert found.most == [(100, 1), (200, 4)]
    assert found.uncertain_area


def test_a_reported_zero_is_a_line_at_zero():
    assert curve([(500, 500, 0)], PLAIN).line == "M500 1000H500V1000H1000"


def test_many_charges_make_a_small_curve_with_the_exact_total():
    found = curve([(at, at, 7) for at in range(0, END, END // 50_000)][:50_000], BRIEF_WINDOW)
    assert found.total == 350_000
    assert len(found.least) <= WIDTH + 1


def test_marks_gather_but_never_across_the_request():
    marks = [Mark(at, "effect", "") for at in (REQUEST - 2, REQUEST - 1, REQUEST, END)]
    found = cluster(marks, BRIEF_WINDOW, min_gap=50)
    assert [(group.phase.name, len(group.marks)) for group in found] == [("before", 2), ("window", 1), ("window", 1)]


def test_a_serious_mark_stands_for_its_cluster():
    marks = [Mark(1, "whole", ""), Mark(2, "cut", "", serious=True), Mark(3, "whole", "")]
    assert [group.representative.shape for group in cluster(marks, PLAIN, min_gap=50)] == ["cut"]
