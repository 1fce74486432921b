"""A bound on what has been read and is not yet stored, shared by all senders."""

import asyncio
from collections import deque

_SIZE = 2 * 1024 * 1024  # bytes as sent; parsed they take about ten times that
_LEAST = 1024


class Place:
    def __init__(self, room: "Room", size: int) -> None:
        self.room = room
        self.size = 0
        self.resize(max(size, _LEAST))

    def resize(self, size: int) -> None:
        self.room.used += size - self.size
        self.size = size

    def shrink(self, size: int) -> None:
        self.resize(size)
        self.room.admit()

    def leave(self) -> None:
        self.shrink(0)


class Room:
    """First come, first served. While any space is left a batch of any size may enter, so none waits for ever."""

    def __init__(self) -> None:
        self.used = 0
        self._line: deque[tuple[asyncio.Future[Place], int]] = deque()

    async def enter(self, size: int) -> Place:
        turn: asyncio.Future[Place] = asyncio.get_running_loop().create_future()
        self._line.append((turn, size))
        self.admit()
        try:
            return await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # It was admitted just as its sender went away.
                turn.result().leave()
            raise

    def admit(self) -> None:
        while self._line and self.used < _SIZE:
            turn, size = self._line.popleft()
            if not turn.cancelled():
                turn.set_result(Place(self, size))


room = Room()
