"""A long JSON array that stays text, and is decoded a little at a time whenever it is read."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, TypeAlias

Run: TypeAlias = Callable[[], list[Any]]


class LongList:
    """Decoded, 16 MiB of small values would take 500 MB. One is never empty."""

    def __init__(self, runs: list[Run]) -> None:
        self._runs = runs

    def runs(self) -> Iterator[list[Any]]:
        """Its elements, some at a time."""
        return (run() for run in self._runs)

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self.runs())


LISTS = (list, LongList)
AnyList: TypeAlias = list[Any] | LongList
