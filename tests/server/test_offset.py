"""Telling a wrong clock from a batch that was read late."""

from tasks.ingest.offset import SenderClock
from tasks.rules.units import SECOND


def measure(clock, sent_at, received, size=0):
    return clock.measure(int(sent_at * SECOND), int(received * SECOND), size) / SECOND


def test_a_backlog_is_not_an_offset():
    clock = SenderClock(waiting_since=1000 * SECOND)
    assert [measure(clock, 1000 + n, 1000 + 10 * n) for n in range(1, 5)] == [0, 0, 0, 0]


def test_a_slow_upload_is_not_an_offset():
    assert measure(SenderClock(1003 * SECOND), 1000, 1003, size=8_000_000) == 0


def test_a_backlog_does_not_add_to_a_real_offset():
    clock = SenderClock(1000 * SECOND)
    assert [measure(clock, 700 + n, 1000 + 10 * n) for n in range(4)] == [300] * 4


def test_a_quicker_batch_improves_the_estimate():
    clock = SenderClock(1000 * SECOND)
    assert [measure(clock, 700, 1004), measure(clock, 710, 1010)] == [304, 300]


def test_a_clock_that_is_set_in_mid_stream_is_followed():
    clock = SenderClock(1000 * SECOND)
    assert [measure(clock, 1001, 1001), measure(clock, 702, 1002), measure(clock, 1303, 1003)] == [0, 300, -300]


def test_idle_time_is_not_taken_for_waiting():
    clock = SenderClock(1000 * SECOND)
    clock.nothing_waited_at(2000 * SECOND)
    assert measure(clock, 1995, 2000) == 5
