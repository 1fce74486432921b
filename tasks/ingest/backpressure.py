"""Limits how much input has been read and is not yet stored, across all senders."""

import asyncio
from collections import deque

_MAX_BYTES = 2 * 1024 * 1024  # as sent; parsed they take about ten times that
_MIN_RESERVATION = 1024
LARGE = 1024 * 1024  # bytes


class Reservation:
    def __init__(self, capacity: "Capacity", size: int) -> None:
        self._capacity, self.size = capacity, max(size, _MIN_RESERVATION)
        capacity.used += self.size

    def resize(self, size: int) -> None:
        self._capacity.used += size - self.size
        self.size = size
        self._capacity.admit_waiting()

    def release(self) -> None:
        self.resize(0)


class Capacity:
    """First come, first served. While any is left a batch of any size is admitted, so none waits for ever."""

    def __init__(self) -> None:
        self.used = 0
        self._waiting: deque[tuple[asyncio.Future[Reservation], int]] = deque()

    async def reserve(self, size: int) -> Reservation:
        future: asyncio.Future[Reservation] = asyncio.get_running_loop().create_future()
        self._waiting.append((future, size))
        self.admit_waiting()
        try:
            return await future
        except asyncio.CancelledError:
            if not future.cancelled():  # It was admitted just as its sender disconnected.
                future.result().release()
            raise

    def admit_waiting(self) -> None:
        while self._waiting and self.used < _MAX_BYTES:
            future, size = self._waiting.popleft()
            if not future.cancelled():
                future.set_result(Reservation(self, size))


_usual, _large = Capacity(), Capacity()


async def reserve(size: int) -> Reservation:
    """Large messages take seconds to read, so they wait for one another, and the others do not wait for them."""
    return await (_large if size > LARGE else _usual).reserve(size)


def used() -> int:
    return _usual.used + _large.used
