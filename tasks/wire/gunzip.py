"""Decompresses gzip in small blocks, so that a small input cannot fill the memory."""

import zlib
from collections.abc import Iterable, Iterator

GZIP_MAGIC = b"\x1f\x8b"

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32  # HTTP's "deflate" is the zlib format.
_INPUT_STEP = 16 * 1024  # zlib copies the input that it has not used yet, at every call.
_BLOCK = 64 * 1024
# Gzip cannot shrink anything by much more than 1,000 times, and events come nowhere near that.
_MAX_RATIO = 500
_MAX_RATIO_APPLIES_FROM = 2 * 1024**3  # bytes of output


class BadGzip(ValueError):
    pass


class Gunzip:
    """For input that arrives piece by piece. Callers stop taking blocks at their own size limit."""

    def __init__(self) -> None:
        self._member = zlib.decompressobj(_GZIP_OR_ZLIB)
        self._bytes_in = self._bytes_out = 0

    @property
    def complete(self) -> bool:
        """Whether the input so far is a whole gzip file. Another may follow it."""
        return self._member.eof

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        self._bytes_in += len(chunk)
        for start in range(0, len(chunk), _INPUT_STEP):
            yield from self._decompress(chunk[start : start + _INPUT_STEP])

    def _decompress(self, data: bytes) -> Iterator[bytes]:
        while True:
            if self.complete:
                if not (data := data.lstrip(b"\0")):  # The format allows padding with zeros.
                    return
                self._member = zlib.decompressobj(_GZIP_OR_ZLIB)
            try:
                block = self._member.decompress(data, _BLOCK)
            except zlib.error as error:
                raise BadGzip(f"the gzip data is damaged ({error})") from None
            self._bytes_out += len(block)
            if self._bytes_out > max(_MAX_RATIO_APPLIES_FROM, self._bytes_in * _MAX_RATIO):
                raise BadGzip(f"the gzip data expands past the limit of {_MAX_RATIO} times its size")
            yield block
            data = self._member.unused_data if self.complete else self._member.unconsumed_tail
            if not data and len(block) < _BLOCK:
                return


def gunzip(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Unlike the gzip module, this yields everything that precedes a cut before it raises BadGzip."""
    decompressor, empty = Gunzip(), True
    for chunk in filter(None, chunks):
        empty = False
        yield from decompressor.feed(chunk)
    if not empty and not decompressor.complete:
        raise BadGzip("the gzip data is cut off")
