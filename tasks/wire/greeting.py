"""What a reporter says about itself when it connects. Whatever cannot be read is left out."""

from itertools import islice
from typing import Any

from msgspec import Struct

from tasks.wire.text import clean

MOST_BYTES = 64 * 1024
_MOST_ITEMS = 20
_NAME, _SENTENCE = 60, 400  # characters


class Greeting(Struct, frozen=True):
    agent: str | None
    version: str
    automatic: bool  # under the launcher or `instrument()`
    found: dict[str, str]  # the versions of libraries
    sees: list[str]
    blind: list[str]  # a sentence for each thing that it cannot see


def read_greeting(said: Any, agent: str | None) -> Greeting | None:
    """`agent` is for a greeting that names none."""
    if not isinstance(said, dict):
        return None
    named, found = said.get("agent"), said.get("found")
    libraries = islice(found.items(), _MOST_ITEMS) if isinstance(found, dict) else ()
    return Greeting(
        agent=named if named and isinstance(named, str) else agent,
        version=_text(said.get("version"), _NAME),
        automatic=said.get("automatic") is True,
        found={_text(name, _NAME): _text(version, _NAME) for name, version in libraries if name},
        sees=_texts(said.get("sees"), _NAME),
        blind=_texts(said.get("blind"), _SENTENCE),
    )


def _text(value: Any, most: int) -> str:
    return clean(value[:most]) + "…" * (len(value) > most) if isinstance(value, str) else ""


def _texts(values: Any, most: int) -> list[str]:
    return [text for value in values[:_MOST_ITEMS] if (text := _text(value, most))] if isinstance(values, list) else []
