"""Measures how far a sender's clock is from ours.

A batch that is read late looks as if it came from a slow clock. So each one gives only a range: its apparent
offset, less anything up to the time that it may have waited for us. The estimate changes only when it falls
outside a range.
"""

import asyncio
from collections import deque

from tasks import clock
from tasks.rules.units import Time

_TICK = 0.05  # seconds


class LoopTicks:
    """When the event loop last ran. While it is blocked, nothing is read from any socket."""

    def __init__(self) -> None:
        self.times: deque[Time] = deque(maxlen=4)  # Accepting and reading a connection takes several loop iterations.

    def last_poll(self) -> Time:
        """A time since which every open socket has been polled."""
        return self.times[0] if self.times else clock.now()


loop_ticks = LoopTicks()


async def record_loop_ticks() -> None:
    while True:
        loop_ticks.times.append(clock.now())
        await asyncio.sleep(_TICK)


class SenderClock:
    """The clock at the other end of one connection. Offsets are in microseconds, positive when it is behind."""

    def __init__(self, waiting_since: Time) -> None:
        self.offset = 0
        self.waiting_since = waiting_since  # nothing that is still to be read was sent before this

    def nothing_waited_at(self, moment: Time) -> None:
        self.waiting_since = max(self.waiting_since, moment)

    def measure(self, sent_at: Time, received: Time, size: int) -> int:
        most = received - sent_at
        on_the_wire = size  # microseconds, at a megabyte a second
        least = self.waiting_since - on_the_wire - sent_at
        if not least <= self.offset <= most:
            self.offset = most
        self.nothing_waited_at(sent_at + self.offset)  # The next batch left after this one.
        return self.offset
