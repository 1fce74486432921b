"""Time periods: a chart's intervals, in UTC, and a statement's days, in any zone."""

from datetime import date, datetime, time, timedelta
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from tasks.rules.refusals import INVALID, Refused
from tasks.rules.units import SECOND, Time, to_datetime, to_time

HOUR = 3600 * SECOND
DAY = 24 * HOUR
WEEK = 7 * DAY
LENGTHS = (HOUR, DAY, WEEK)
NAMED = {"this-month": "This month", "last-month": "Last month", "this-year": "This year"}

_MONDAY = 4 * DAY  # the first one of 1970
_ONE_DAY = timedelta(days=1)


class Period(NamedTuple):
    """Whole days, the last one included."""

    first: date
    last: date
    zone: str

    @property
    def since(self) -> Time:
        return self._midnight(self.first)

    @property
    def until(self) -> Time:
        return self._midnight(self.last + _ONE_DAY)

    def local(self, at: Time) -> datetime:
        return to_datetime(at).astimezone(ZoneInfo(self.zone))

    def _midnight(self, day: date) -> Time:
        return to_time(datetime.combine(day, time(), ZoneInfo(self.zone)))


def floor(at: Time, length: int) -> Time:
    return at - (at - _MONDAY) % length


@cache
def zones() -> list[str]:
    return ["UTC", *sorted(available_timezones() - {"UTC", "localtime", "Factory"})]


def read(name: str, first: str, last: str, zone: str, now: Time) -> Period:
    """A named period, or two dates. With neither, this month."""
    zone = zone or "UTC"
    if zone != "UTC" and zone not in zones():
        raise Refused(f"zone: {zone[:80]!r} is not a time zone such as Europe/Berlin", INVALID)
    if not (first or last):
        return Period(*_named(name or "this-month", to_datetime(now).astimezone(ZoneInfo(zone)).date()), zone)
    if name:
        raise Refused("period: give a period or from and to, not both", INVALID)
    period = Period(_day("from", first), _day("to", last), zone)
    if period.last < period.first:
        raise Refused(f"to: {period.last} is before {period.first}", INVALID)
    return period


def _named(name: str, today: date) -> tuple[date, date]:
    if name not in NAMED:
        raise Refused(f"period: {name[:80]!r} is not one of {', '.join(NAMED)}", INVALID)
    if name == "this-year":
        return date(today.year, 1, 1), date(today.year, 12, 31)
    first = today.replace(day=1)
    if name == "last-month":
        first = (first - _ONE_DAY).replace(day=1)
    return first, (first + 31 * _ONE_DAY).replace(day=1) - _ONE_DAY


def _day(name: str, text: str) -> date:
    try:
        day = date.fromisoformat(text.strip())
    except ValueError:
        raise Refused(f"{name}: {text[:80]!r} is not a date such as 2026-03-02", INVALID) from None
    if not 1970 <= day.year < 9999:
        raise Refused(f"{name}: the year must be from 1970 to 9998", INVALID)
    return day
