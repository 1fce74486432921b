"""Stacked bars. Places are percentages of the picture, so it takes any width and its text never shrinks."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

_MIN_LENGTH = 1.0  # A cost is never drawn as nothing.
_MAX_WIDTH = 7.0
_FILL = 0.7  # of the room that a column has
_LABELS = 7


class Segment(NamedTuple):
    name: str
    start: float
    length: float

    @property
    def top(self) -> float:
        """For a column, which grows upwards."""
        return round(100 - self.start - self.length, 2)


class Slot(NamedTuple):
    """A column's place: its room, and the bar in the middle of that."""

    left: float
    room: float
    x: float
    width: float
    middle: float
    label: str  # "always", "wide" (where there is room) or ""


def scale(largest: int) -> list[int]:
    """Round values from zero to one that is at least `largest`, in at most four steps."""
    power = 10 ** max(0, len(str(largest // 4)) - 1)
    step = next(step for step in (power, 2 * power, 5 * power, 10 * power) if 4 * step >= largest)
    return list(range(0, max(largest, 1) + step, step))


def stack(values: Mapping[str, int], full: int) -> list[Segment]:
    lengths = {name: max(_MIN_LENGTH, 100 * value / full) for name, value in values.items() if value > 0}
    squeeze, start, segments = 100 / max(100, sum(lengths.values())), 0.0, []
    for name, length in lengths.items():
        segments.append(Segment(name, round(start, 2), round(length * squeeze, 2)))
        start += length * squeeze
    return segments


def halves(slot: Slot) -> tuple[Slot, Slot]:
    """Two bars side by side, in the room of one."""
    width = round(slot.width * 0.46, 2)
    return slot._replace(width=width), slot._replace(x=round(slot.x + slot.width - width, 2), width=width)


def slots(count: int) -> Sequence[Slot]:
    room, every = 100 / count, -(-count // _LABELS)
    width, found = min(_MAX_WIDTH, room * _FILL), []
    for index in range(count):
        middle, (number, off) = (index + 0.5) * room, divmod(index - every // 2, every)
        label = "" if off or middle > 96 else "wide" if number % 2 else "always"
        left, x = index * room, middle - width / 2
        found.append(Slot(round(left, 2), round(room, 2), round(x, 2), round(width, 2), round(middle, 2), label))
    return found
