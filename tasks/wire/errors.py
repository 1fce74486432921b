"""Why input was refused, in words that name the field and the cause."""

import json
from typing import NamedTuple, Self

from tasks.wire.long_lists import LongList
from tasks.wire.text import clean

_SHOWN = 60


class BadEvent(ValueError):
    def __init__(self, cause: str, field: str = "") -> None:
        super().__init__(cause)
        self.cause, self.field = cause, field

    def within(self, parent: str) -> Self:
        """Prefixes the field's path with its parent's name."""
        self.field = f"{parent}.{self.field}" if parent and self.field else parent or self.field
        return self

    def __str__(self) -> str:
        return clean(f"{self.field}: {self.cause}" if self.field else self.cause)


class PastLimit(BadEvent):
    pass


class NotJson(BadEvent):
    pass


class BadBatch(ValueError):
    """A whole batch is unreadable."""

    def __init__(self, cause: str, number: int | str | None = None, too_large: bool = False) -> None:
        super().__init__(cause)
        self.number, self.too_large = number, too_large


class Note(NamedTuple):
    """A warning about an event that was accepted."""

    text: str
    lost: bool  # a part of the event was left out
    once_refused: bool = False  # the first release refused the whole event for it


def left_out(error: BadEvent, once_refused: bool = False) -> Note:
    return Note(f"{error} (this was left out; the rest of the event was read)", True, once_refused)


def shown(value: object) -> str:
    """A value for a message: short, and with nothing that a terminal would act on."""
    if isinstance(value, dict | list | LongList):
        return "an object" if isinstance(value, dict) else "a list"
    text = json.dumps(value[: _SHOWN + 1] if isinstance(value, str) else value)
    return text if len(text) <= _SHOWN + 2 else text[:_SHOWN] + "..."


def wrong_type(value: object, wanted: str, field: str = "") -> BadEvent:
    return BadEvent("is missing" if value is None else f"must be {wanted}, not {shown(value)}", field)
