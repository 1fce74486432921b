"""What a reporter tells the dashboard about itself, first on each connection."""

import functools
from collections.abc import Iterable, Mapping
from importlib import metadata
from typing import Any

from .version import VERSION


def greeting(
    agent: str | None, automatic: bool, found: Mapping[str, str], sees: Iterable[str], blind: Iterable[str]
) -> dict[str, Any]:
    return {
        "version": VERSION,
        "agent": agent,
        "automatic": automatic,
        "found": dict(found),
        "sees": list(sees),
        "blind": list(blind),
    }


def installed(*distributions: str) -> dict[str, str]:
    """The versions of those that are installed. Nothing is imported."""
    return {name: version for name in distributions if (version := _version(name))}


@functools.cache
def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except Exception:  # Not installed, or its metadata is damaged.
        return None
