"""Parts, and a fingerprint that compares content without holding it."""

from functools import lru_cache
from typing import Literal

from msgspec import Struct

LARGE = 16 * 1024  # bytes; the SHA-256 of a larger artifact is stored
_PRIME = 2**63 - 25
_STEP = 64 * 1024  # bytes; dividing a longer number would hold up other threads


class Part(Struct, omit_defaults=True, gc=False):
    kind: Literal["text", "raw", "url", "data", "mixed"]
    data: bytes  # text and URLs as UTF-8, raw decoded, data as compact JSON with sorted keys
    media_type: str = ""
    filename: str = ""
    layout: bytes = b""  # set if it stands for many parts: see rules.bundles


def fingerprint(data: bytes) -> int:
    found = int.from_bytes(data[:_STEP]) % _PRIME
    for start in range(_STEP, len(data), _STEP):
        more = data[start : start + _STEP]
        found = extend(found, int.from_bytes(more), len(more))
    return found


def extend(first: int, second: int, second_size: int) -> int:
    """The fingerprint of two contents, one after the other."""
    return (first * _shift(second_size) + second) % _PRIME


@lru_cache(1024)  # Chunks come in few sizes.
def _shift(size: int) -> int:
    return pow(256, size, _PRIME)
