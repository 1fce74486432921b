"""A file's bytes, however they were saved, as UTF-8 with only JSON left in it. Every line keeps its number."""

import codecs
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain

_BLOCK = 256 * 1024
_GZIP = b"\x1f\x8b"
_OTHER_ARCHIVES = {b"PK\x03\x04": "zip", b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}
# Gzip cannot shrink anything by much more than 1,000 times, and events come nowhere near that.
_MOST_EXPANSION = 500
_ALWAYS_EXPANDED = 2 * 1024**3

_LONGEST_HELD_LINE = 64 * 1024
# All of server-sent events but their data; comments; code fences; a response's head as `curl -i` saves it.
_FRAMING = re.compile(
    rb"\n(?:\xef\xbb\xbf)?(?:data: ?(?:\[DONE\])?|(?:event:|id:|retry:|//|#|```)[^\n]*|:(?! *[\"{\[])[^\n]*"
    rb"|(HTTP/[0-9.]+ [0-9]{3}[^\n]*(?:\n(?!data:)[A-Za-z0-9-]+:[^\n]*)*))"
)


class BadFile(ValueError):
    """The rest of the file cannot be read."""


def plain_text(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The text begins with a line break of ours, so that the first line is like any other."""
    return _unframed(_utf8(_unpacked(iter(chunks))))


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    while len(head) < 8 and (chunk := next(chunks, None)) is not None:
        head += chunk
    return head, chain([head], chunks)


def _unpacked(chunks: Iterator[bytes]) -> Iterator[bytes]:
    head, chunks = _peek(chunks)
    if head.startswith(_GZIP):
        head, chunks = _peek(_gunzipped(chunks))
    for magic, name in (_OTHER_ARCHIVES | {_GZIP: "twice gzipped"}).items():
        if head.startswith(magic):
            raise BadFile(f"this is a {name} file: unpack it first")
    yield from chunks


def _gunzipped(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Unlike the gzip module, this gives up everything that comes before a cut."""
    member, packed, expanded = zlib.decompressobj(wbits=31), 0, 0
    for chunk in chunks:
        packed += len(chunk)
        more = True
        while more:
            if member.eof:
                if not (chunk := chunk.lstrip(b"\0")):
                    break
                member = zlib.decompressobj(wbits=31)
            try:
                block = member.decompress(chunk, _BLOCK)
            except zlib.error as error:
                raise BadFile(f"the gzip data is damaged ({error})") from None
            expanded += len(block)
            if expanded > max(_ALWAYS_EXPANDED, packed * _MOST_EXPANSION):
                raise BadFile(f"the gzip data expands past the limit of {_MOST_EXPANSION} times its size")
            yield block
            chunk = member.unused_data if member.eof else member.unconsumed_tail
            more = bool(chunk) or len(block) == _BLOCK
    if not member.eof:
        raise BadFile("the gzip data is cut off")


def _utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    head, chunks = _peek(chunks)
    encoding = _wide_encoding(head)
    if encoding is None:
        yield from chunks
        return
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    for chunk in chunks:
        yield decoder.decode(chunk).encode()


def _wide_encoding(head: bytes) -> str | None:
    """By the byte order mark or, as the first characters are ASCII, by where the zeros are."""
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        first = head[: len("ab".encode(encoding))].decode(encoding, errors="replace")
        if first.startswith("\ufeff") or (len(first) == 2 and first.isascii() and "\0" not in first):
            return encoding
    return None


def _unframed(chunks: Iterator[bytes]) -> Iterator[bytes]:
    held = b"\n"
    try:
        for chunk in chunks:
            text = held + chunk
            if b"\r" in text:  # JSON has none inside a string. One at the very end may be half of a CRLF.
                text = text.replace(b"\r\n", b"\n")
                text = text[:-1].replace(b"\r", b"\n") + text[-1:]
            cut = text.rfind(b"\n", -_LONGEST_HELD_LINE)
            if cut < 0:
                cut = len(text) - text.endswith(b"\r")
            held = text[cut:]
            yield _strip_framing(text[:cut])
    except BadFile:
        yield _strip_framing(held)
        raise
    yield _strip_framing(held)


def _strip_framing(text: bytes) -> bytes:
    return _FRAMING.sub(lambda found: b"\n" * (1 + found[1].count(b"\n")) if found[1] else b"\n", text)
