"""How far a sender's clock is from ours.

A batch that is read late looks as if it came from a slow clock. So each one gives only a range: its apparent
offset, less anything up to the time that it may have waited for us. What we believe changes only when a range
rules it out.
"""

import asyncio
from collections import deque

from tasks import clock
from tasks.rules.units import Time

_BEAT = 0.05  # seconds


class Pulse:
    """When the event loop last had its turns. While it is held up, nothing is read from any socket."""

    def __init__(self) -> None:
        self.beats: deque[Time] = deque(maxlen=4)  # Accepting and reading a connection takes several turns.

    def last_look(self) -> Time:
        """A moment since which every socket that we read from has been looked at."""
        return self.beats[0] if self.beats else clock.now()


pulse = Pulse()


async def keep_pulse() -> None:
    while True:
        pulse.beats.append(clock.now())
        await asyncio.sleep(_BEAT)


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
