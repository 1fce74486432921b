"""Keeps the pause that a server asks for with `Retry-After`."""

import math
import time
from datetime import UTC
from email.utils import parsedate_to_datetime

import httpx

from tasks.agents.failures import Unreachable

LONGEST = 300  # seconds, so that one wrong header does not end watching and cancels for a day


class Pause:
    def __init__(self) -> None:
        self._until, self._why = 0.0, ""

    @property
    def left(self) -> float:
        """In seconds."""
        return max(self._until - time.monotonic(), 0)

    def note(self, response: httpx.Response, host: str) -> None:
        if response.status_code in (429, 503) and (seconds := asked_for(response.headers)) > self.left:
            self._until = time.monotonic() + seconds
            self._why = f"{host} asked for a pause (HTTP {response.status_code}), so it is not called for {seconds} s."

    def check(self) -> None:
        if self.left:
            raise Unreachable(self._why, "If that keeps happening, raise its rate limit for the dashboard.")


def asked_for(headers: httpx.Headers) -> int:
    """In seconds, and 0 if the header is missing or unreadable. A date counts by the server's own clock."""
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        seconds = (_moment(value) or 0) - (_moment(headers.get("date", "")) or time.time())
    return math.ceil(min(seconds, LONGEST)) if seconds > 0 else 0


def _moment(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
