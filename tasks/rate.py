"""The rate limit of each token, and of each watched agent."""

import time

from django.conf import settings

_BURST = 2.0  # seconds' worth


class Rates:
    """A batch's size is known only once it is read, so it is taken on credit and the next one waits."""

    def __init__(self) -> None:
        self._paid_until: dict[str, float] = {}

    def spend(self, sender: str, events: int) -> None:
        start = max(self._paid_until.get(sender, 0.0), time.monotonic())
        self._paid_until[sender] = start + max(events, 1) / settings.RATE_LIMIT

    def wait(self, sender: str) -> float:
        """Seconds until this sender may send again."""
        return max(0.0, self._paid_until.get(sender, 0.0) - time.monotonic() - _BURST)


rates = Rates()
