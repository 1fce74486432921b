"""Turns input into UTF-8, and text into what every database can store."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import chain

_SURROGATE = re.compile("[\ud800-\udfff]")
_LEADING_HOLE = re.compile(rb"\A\0{4,}")  # what log rotation leaves in a file that is still being written


def utf8_chunks(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """JSON in UTF-8, UTF-16 or UTF-32, with or without a byte order mark, as UTF-8 without one.

    UTF-8 is passed on unchecked, so that the JSON parser refuses only the event that has a bad byte.
    """
    head, chunks = peek(chunks)
    encoding = json.detect_encoding(_LEADING_HOLE.sub(b"", head))
    if encoding.startswith("utf-8"):
        yield next(chunks).removeprefix(codecs.BOM_UTF8)
        yield from chunks
    else:
        yield from map(str.encode, codecs.iterdecode(chunks, encoding, errors="replace"))


def utf8(data: bytes) -> bytes:
    """`utf8_chunks` for input that is all in memory."""
    return b"".join(utf8_chunks(iter([data])))


def peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first eight bytes or more, and all the chunks again, starting with those bytes."""
    head = b""
    while len(head) < 8 and (chunk := next(chunks, None)) is not None:
        head += chunk
    return head, chain([head], chunks)


def clean(text: str) -> str:
    """NUL and halves of surrogate pairs become the replacement character."""
    return encodable(text).replace("\0", "\ufffd")


def encodable(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
