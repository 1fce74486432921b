"""Cuts an answer's bytes into JSON documents, wherever the chunks happen to end."""

import base64
import importlib
import json
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

Document = dict[str, Any]

LARGEST = 4 * 1024 * 1024  # Of a larger document (embeddings, images) only the end is kept, where the usage is.
END = 64 * 1024
PADDING = b" \t\r\n\xef\xbb\xbf"  # What may come before an answer: white space, and a byte order mark.
_USAGE = re.compile(r'(?<!\\)"(usage|usageMetadata)"\s*:\s*(?=\{)')
_decoder = json.JSONDecoder()


class Whole:
    """One document; or a list of them, as Gemini streams without `alt=sse`."""

    def __init__(self) -> None:
        self._held = bytearray()
        self._cut = False

    def feed(self, chunk: bytes) -> Iterator[Document]:
        self._hold(chunk)
        return iter(())

    def rest(self) -> Iterator[Document]:
        held, cut = self._held, self._cut
        self._held, self._cut = bytearray(), False
        return _usage_in(held) if cut else self._read(held)

    def _hold(self, chunk: bytes) -> None:
        self._held += chunk
        if len(self._held) > LARGEST:
            del self._held[:-END]
            self._cut = True

    def _read(self, text: bytearray) -> Iterator[Document]:
        return _documents(text)


class Lines(Whole):
    """Server-sent events, or a document on each line."""

    def __init__(self) -> None:
        super().__init__()
        self._begun = bytearray()  # An event's data may take several lines.

    def feed(self, chunk: bytes) -> Iterator[Document]:
        for piece in chunk.splitlines(keepends=True):
            self._hold(piece)
            if piece.endswith((b"\n", b"\r")):
                yield from self.rest()

    def _read(self, text: bytearray) -> Iterator[Document]:
        if text.startswith(b"{"):
            yield from _documents(text)
        elif text.startswith(b"data:"):
            data = text[5:].strip()
            if data == b"[DONE]":
                yield {"type": "done"}
                return
            # Only a first line can open with a brace and no indent, so a bad event does not spoil the next.
            first = text.startswith((b"data:{", b"data: {")) or len(self._begun) > END
            self._begun = data if first else self._begun + data
            if data.endswith(b"}"):
                for document in _documents(self._begun):
                    self._begun = bytearray()
                    yield document


class AwsEvents(Whole):
    """AWS's binary event stream: two lengths and a checksum, headers, the payload and a checksum."""

    def feed(self, chunk: bytes) -> Iterator[Document]:
        held = self._held
        held += chunk
        while len(held) >= 12:
            length, headers = struct.unpack_from(">II", held)
            if not 16 <= length <= 8 * LARGEST:
                raise ValueError("not an event stream")
            if len(held) < length:
                return
            head, payload = held[12 : 12 + headers], held[12 + headers : length - 4]
            del held[:length]
            if b":exception-type" in head or b":error-code" in head:
                yield {"type": "error"}
                continue
            for document in _documents(payload):
                yield from _documents(base64.b64decode(document["bytes"])) if "bytes" in document else [document]

    def rest(self) -> Iterator[Document]:
        return iter(())


def opens_events(text: bytes) -> bool:
    """Some servers stream events under another content type. No JSON object or list opens as their fields do."""
    return text.startswith((b"d", b"e", b"i", b"r", b":"))  # data, event, id, retry, or a comment


def framing_of(content_type: str) -> Whole:
    if "amazon.eventstream" in content_type:
        return AwsEvents()
    return Lines() if any(kind in content_type for kind in ("event-stream", "ndjson", "jsonl")) else Whole()


def decompressor(encoding: str) -> Callable[[bytes], bytes]:
    """A client asks only for encodings whose library it has, so we have that too."""
    if encoding in ("gzip", "x-gzip", "deflate"):
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress
    for library in {"br": ("brotli", "brotlicffi"), "zstd": ("compression.zstd", "backports.zstd", "zstandard")}.get(
        encoding, ()
    ):
        with suppress(ImportError):
            module = importlib.import_module(library)
            if encoding == "br":
                return module.Decompressor().process
            zstd = module.ZstdDecompressor()
            return (zstd.decompressobj() if library == "zstandard" else zstd).decompress
    return bytes


def _documents(text: bytes | bytearray) -> Iterator[Document]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return
    yield from (each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict))


def _usage_in(end: bytearray) -> Iterator[Document]:
    text = end[-END:].decode(errors="replace")
    for found in list(_USAGE.finditer(text))[-1:]:
        with suppress(ValueError):
            yield {found[1]: _decoder.raw_decode(text, found.end())[0]}
