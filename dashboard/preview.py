"""An artifact's content, cut into blocks that are safe to show: text, or a picture in a format that cannot run."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec

from tasks.queries.pieces import StoredPart, Unread, slices
from tasks.rules.content import Part

Parts = Iterable[Part | StoredPart]

PIECE = 64 * 1024  # bytes shown at a time
HEAD = 1024  # bytes that tell what a part is
MOST_BLOCKS = 50
MOST_INDENTED = 8 * PIECE  # Deep nesting multiplies JSON's size as it is indented.

_PICTURES = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpeg", b"GIF87a": "gif", b"GIF89a": "gif"}


@dataclass(frozen=True)
class Run:
    """One text, file, value or link of an artifact, however many chunks it came in."""

    kind: str  # "text", "data", "url", "image" or "binary"
    start: int
    number: int  # from 1
    filename: str
    media_type: str


@dataclass
class Block:
    run: Run
    size: int = 0
    text: str = ""


def picture_type(data: bytes) -> str | None:
    """Told by the bytes, never by what the agent says. SVG can hold scripts, so it is shown as text."""
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "image/webp"
    return next((f"image/{name}" for magic, name in _PICTURES.items() if data.startswith(magic)), None)


def runs(parts: Parts) -> Iterator[tuple[Run, int, bytes | Unread]]:
    """Each part as (its run, where it starts, bytes). Later chunks of a file need not repeat its name or type."""
    run, previous, stated, position = Run("", 0, 0, "", ""), "", "", 0
    for part in parts:
        if not part.data:
            continue
        picture = picture_type(part.data[:12]) if part.kind == "raw" else None
        renamed = part.filename not in ("", run.filename)
        retyped = stated and part.media_type not in ("", stated)
        if picture or renamed or retyped or part.kind != previous or part.kind in ("data", "url"):
            kind = "image" if picture else _raw_kind(part.data[:HEAD]) if part.kind == "raw" else part.kind
            run = Run(kind, position, run.number + 1, part.filename, picture or part.media_type)
            stated = part.media_type
        yield run, position, part.data
        previous, position = part.kind, position + len(part.data)


def _raw_kind(data: bytes) -> str:
    try:
        return "binary" if "\0" in codecs.getincrementaldecoder("utf-8")().decode(data) else "text"
    except UnicodeDecodeError:
        return "binary"


def blocks(parts: Parts, offset: int) -> tuple[list[Block], int | None]:
    """One piece of the content from `offset`, and where the next one begins."""
    found: dict[int, tuple[Block, bytearray]] = {}
    room, rest = PIECE, None
    for run, position, data in runs(parts):
        if position + len(data) <= offset:
            continue
        skip = max(0, offset - position)
        if run.start not in found and (len(found) == MOST_BLOCKS or not room):
            rest = position + skip
            break
        block, content = found.setdefault(run.start, (Block(run), bytearray()))
        block.size += len(data)
        if run.kind not in ("image", "binary"):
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


def run_at(parts: Parts, start: int) -> Run | None:
    run = next((run for run, _, _ in runs(parts) if run.start >= start), None)
    return run if run and run.start == start else None


def content_of(parts: Parts, wanted: Run) -> Iterator[bytes]:
    for run, _, data in runs(parts):
        if run.start > wanted.start:
            return
        if run.start == wanted.start:
            yield from slices(data)
