"""Parts and artifacts, in all three dialects."""

import json
from base64 import b64decode
from typing import Any

from msgspec.structs import replace

from tasks.rules.bundles import bundled
from tasks.rules.content import Part
from tasks.rules.events import Artifact
from tasks.wire import usage
from tasks.wire.errors import BadEvent, PastLimit, wrong_type
from tasks.wire.fields import Object, optional_name, read_list, read_name, read_object
from tasks.wire.limits import Limits
from tasks.wire.long_lists import LongList

_OF_EMPTY_PART = {"kind", "text", "data", "metadata", "mediaType", "filename"}
_compact = json.JSONEncoder(separators=(",", ":"), sort_keys=True, ensure_ascii=False).encode


def compact(value: Any) -> str:
    """As JSON, with sorted keys."""
    if type(value) is LongList:
        return f"[{','.join([compact(run)[1:-1] for run in value.runs()])}]"
    try:
        return _compact(value)
    except TypeError:  # It holds a LongList.
        if type(value) is list:
            return f"[{','.join(map(compact, value))}]"
        return "{" + ",".join([f"{_compact(key)}:{compact(value[key])}" for key in sorted(value)]) + "}"


def read_artifact(value: Any, field: str, limits: Limits, skipped: list[BadEvent], wrapped: bool = False) -> Artifact:
    """A part that cannot be read is left out, and `skipped` gets the first such error."""
    try:
        artifact = read_object(value)
        artifact_id, name = read_name(artifact, "artifactId", limits), optional_name(artifact, "name", limits)
        parts, damage = _sound_parts(artifact, limits, wrapped)
        if damage is not None:
            skipped.append(damage.within(field))
            return replace(Artifact.of(artifact_id, name, parts), damaged=True)
        marked = "metadata" in artifact or (bool(parts) and "metadata" in next(iter(artifact["parts"])))
        return Artifact.of(artifact_id, name, parts, marked and usage.is_tool_call(artifact))
    except BadEvent as error:
        raise error.within(field) from None


def _sound_parts(artifact: Object, limits: Limits, wrapped: bool) -> tuple[list[Part], BadEvent | None]:
    try:
        values = read_list(artifact, "parts")
    except BadEvent as error:
        return [], error
    if not isinstance(values, LongList):
        return _sound_run(values, 0, limits, wrapped)
    parts: list[Part] = []
    damage, start = None, 0
    for run in values.runs():
        some, bad = _sound_run(run, start, limits, wrapped)
        parts += bundled(some)
        damage, start = damage or bad, start + len(run)
    return parts, damage


def _sound_run(values: list[Any], start: int, limits: Limits, wrapped: bool) -> tuple[list[Part], BadEvent | None]:
    parts, damage = [], None
    for index, value in enumerate(values, start):
        try:
            parts.append(_part(read_object(value), limits, wrapped))
        except PastLimit as error:
            raise error.within(f"parts[{index}]") from None
        except BadEvent as error:
            damage = damage or error.within(f"parts[{index}]")
    return parts, damage


def read_parts(owner: Object, key: str, limits: Limits, wrapped: bool = False) -> list[Part]:
    """`wrapped`: they are known to be of 0.3 REST, which puts a data part's value under a second `data`."""
    parts: list[Part] = []
    for value in read_list(owner, key):
        try:
            parts.append(_part(read_object(value), limits, wrapped))
        except BadEvent as error:
            raise error.within(f"{key}[{len(parts)}]") from None
    return parts


def _part(part: Object, limits: Limits, wrapped: bool) -> Part:
    text = part.get("text")
    if type(text) is str and len(part) == 1:
        return Part("text", text.encode())
    if part.get("file") is not None:
        try:
            return _file(read_object(part["file"]), limits)
        except BadEvent as error:
            raise error.within("file") from None
    media_type = optional_name(part, "mediaType", limits) or optional_name(part, "mimeType", limits) or ""
    filename = optional_name(part, "filename", limits) or ""
    # A writer that keeps empty fields puts "" beside the one that is set.
    if text:
        return Part("text", _utf8(part, "text"), media_type, filename)
    if part.get("raw"):
        return Part("raw", _base64(part, "raw"), media_type, filename)
    if part.get("url"):
        return Part("url", _utf8(part, "url"), media_type, filename)
    if part.get("data") is not None or ("data" in part and "text" not in part):
        data = part["data"]
        if wrapped and type(data) is dict and data.keys() == {"data"}:
            data = data["data"]
        return Part("data", compact(data).encode(), media_type, filename)
    if text is not None:
        return Part("text", _utf8(part, "text"), media_type, filename)
    if part.get("raw") == "" or part.get("url") == "" or part.keys() <= _OF_EMPTY_PART:
        return Part("raw" if "raw" in part else "text", b"", media_type, filename)
    raise BadEvent("has none of text, raw, url, data and file")


def _file(file: Object, limits: Limits) -> Part:
    """A file part of protocol 0.3."""
    media_type = optional_name(file, "mimeType", limits) or optional_name(file, "mediaType", limits) or ""
    filename = optional_name(file, "name", limits) or ""
    for key in ("uri", "fileWithUri"):
        if file.get(key):
            return Part("url", _utf8(file, key), media_type, filename)
    for key in ("bytes", "fileWithBytes"):
        if file.get(key) is not None:
            return Part("raw", _base64(file, key), media_type, filename)
    raise BadEvent("has neither bytes nor uri")


def _utf8(owner: Object, key: str) -> bytes:
    value = owner[key]
    if type(value) is not str:
        raise wrong_type(value, "a string", key)
    return value.encode()


def _base64(owner: Object, key: str) -> bytes:
    """Protobuf's JSON allows either alphabet, with or without padding."""
    digits = _utf8(owner, key).translate(None, b" \t\r\n").rstrip(b"=")
    try:
        return b64decode(digits + b"=" * (-len(digits) % 4), altchars=b"-_", validate=True)
    except ValueError:
        hint = ': send only what follows "base64,", or send it as a URL' if digits.startswith(b"data:") else ""
        raise BadEvent(f"is not base64{hint}", key) from None
