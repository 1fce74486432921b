"""Amounts, counts and times are exact, or refused."""

import pytest

from tasks.rules.prices import Tokens
from tests.support import events as ev
from tests.wire.reading import read, refusal

MOMENT = 1_773_482_420_000_000  # 2026-03-14T10:00:20Z


@pytest.mark.parametrize(
    ("written", "billionths"),
    [(b"0.1", 10**8), (b'" 0.20 "', 2 * 10**8), (b"1e-9", 1), (b"999999999.999999999", 10**18 - 1), (b"0", 0)],
)
def test_amounts(written, billionths):
    assert read(b'{"spend": {"taskId": "t", "amount": %s}}' % written).body.amount == billionths


def test_counts_may_be_floats_or_strings():
    spend = read(ev.spend("t", currency="eur", tokens={"input": 10.0, "output": "7", "cache_read": 2})).body
    assert (spend.amount, spend.currency, spend.tokens) == (None, "EUR", Tokens(10, 7, 2))


@pytest.mark.parametrize(
    "time",
    [
        "2026-03-14T10:00:20Z",
        "2026-03-14t10:00:20.000000099z",
        "2026-03-14 12:00:20+02:00",
        "2026-03-14 10:00:20 UTC",
        "2026-03-14 05:00:20 -0500 EST",
        "2026-03-14T11:00:20+01:00[Europe/Paris]",
        "20260314T100020Z",
        "2026/03/14 10:00:20Z",
        "14.03.2026 10:00:20 UTC",
        "3/14/2026 10:00:20 AM UTC",
        "Sat, 14 Mar 2026 10:00:20 GMT",
        "Sat Mar 14 2026 12:00:20 GMT+0200 (Eastern European Time)",
        1773482420,
        "1773482420.0",
        1773482420000,
        "1773482420000000000",
        {"seconds": "1773482420", "nanos": 5},
    ],
)
def test_times(time):
    notes = []
    assert (read(ev.stream_closed("t") | {"time": time}, notes).time, notes) == (MOMENT, [])


@pytest.mark.parametrize(
    ("time", "cause"),
    [
        ("03/02/2026 10:00:20", "either the day or the month may come first"),
        ("2026-03-14 10:00:20 CST", "zones share names such as CST"),
        ("2026-03-14", "lacks a date or a time of day"),
        ("10:00:20", "lacks a date or a time of day"),
        (46095.41, "its unit cannot be told"),
        ("2026-13-01T10:00:20Z", "is not a timestamp"),
        ("yesterday", "is not a timestamp"),
        ("9999-12-31T23:59:59Z", "is out of range"),
        (True, "must be a timestamp"),
    ],
)
def test_a_time_that_cannot_be_known_is_refused(time, cause):
    error = refusal(ev.stream_closed("t") | {"time": time})
    assert error.startswith("time: ")
    assert cause in error
