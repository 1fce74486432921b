"""Parts, and a fingerprint that compares content without holding it."""

from typing import Literal

from msgspec import Struct

_PRIME = 2**63 - 25


class Part(Struct, omit_defaults=True, gc=False):
    kind: Literal["text", "raw", "url", "data"]
    data: bytes  # text and URLs as UTF-8, raw decoded, data as compact JSON with sorted keys
    media_type: str = ""
    filename: str = ""


def fingerprint(data: bytes) -> int:
    return int.from_bytes(data) % _PRIME


def extend(first: int, second: int, second_size: int) -> int:
    """The fingerprint of two contents, one after the other."""
    return (first * pow(256, second_size, _PRIME) + second) % _PRIME
