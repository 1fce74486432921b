"""An artifact's content, cut into blocks that are safe to show: text, or a picture in a format that cannot run."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec

from tasks.rules.content import Part

PIECE = 64 * 1024  # bytes shown at a time
MOST_BLOCKS = 50
MOST_INDENTED = 8 * PIECE  # Deep nesting multiplies JSON's size as it is indented.

_PICTURES = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpeg", b"GIF87a": "gif", b"GIF89a": "gif"}


@dataclass
class Block:
    kind: str  # "text", "data", "url", "image" or "binary"
    start: int
    size: int = 0
    text: str = ""


def picture_type(data: bytes) -> str | None:
    """Told by the bytes, never by what the agent says. SVG can hold scripts, so it is shown as text."""
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "image/webp"
    return next((f"image/{name}" for magic, name in _PICTURES.items() if data.startswith(magic)), None)


def _runs(parts: Iterable[Part]) -> Iterator[tuple[str, int, int, bytes]]:
    """Each part as (kind, where its run starts, where it starts, bytes). Chunks of a text or a file are one run."""
    kind, previous, start, position = "", "", 0, 0
    for part in parts:
        picture = part.kind == "raw" and picture_type(part.data)
        if not part.data:
            continue
        if picture or part.kind != previous or part.kind in ("data", "url"):
            start = position
            kind = "image" if picture else _raw_kind(part.data) if part.kind == "raw" else part.kind
        yield kind, start, position, part.data
        previous, position = part.kind, position + len(part.data)


def _raw_kind(data: bytes) -> str:
    try:
        return "binary" if "\0" in codecs.getincrementaldecoder("utf-8")().decode(data[:1024]) else "text"
    except UnicodeDecodeError:
        return "binary"


def blocks(parts: Iterable[Part], offset: int) -> tuple[list[Block], int | None]:
    """One piece of the content from `offset`, and where the next one begins."""
    found: dict[int, tuple[Block, bytearray]] = {}
    room, rest = PIECE, None
    for kind, start, position, data in _runs(parts):
        if position + len(data) <= offset:
            continue
        skip = max(0, offset - position)
        if start not in found and (len(found) == MOST_BLOCKS or not room):
            rest = position + skip
            break
        block, content = found.setdefault(start, (Block(kind, start), bytearray()))
        block.size += len(data)
        if kind not in ("image", "binary"):
            content += data[skip : skip + room]
            if len(data) - skip > room:
                rest = position + skip + room - _drop_cut_character(content)
                break
            room -= len(data) - skip
    for block, content in found.values():
        block.text = _readable(bytes(content))
    return [block for block, _ in found.values()], rest


def _drop_cut_character(content: bytearray) -> int:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    decoder.decode(bytes(content[-3:]))
    cut = len(decoder.getstate()[0])
    del content[len(content) - cut :]
    return cut


def _readable(content: bytes) -> str:
    if content.lstrip()[:1] in (b"{", b"["):
        try:
            indented = msgspec.json.format(content)
        except (msgspec.DecodeError, RecursionError):
            indented = content
        content = indented if len(indented) <= MOST_INDENTED else content
    return content.decode(errors="replace")


def picture(parts: Iterable[Part], at: int) -> Iterator[bytes]:
    for kind, start, _, data in _runs(parts):
        if start > at:
            return
        if start == at and kind == "image":
            yield data
