"""A message, and what it says about the tasks that it rests on."""

from typing import Any, Literal

from tasks.rules.events import Consumed, Message
from tasks.wire.decoding import digest
from tasks.wire.errors import BadEvent, PastLimit
from tasks.wire.fields import Object, as_name, letters, optional_name, read_list, read_name, read_object
from tasks.wire.limits import Limits
from tasks.wire.long_lists import LISTS, AnyList
from tasks.wire.parts import compact
from tasks.wire.text import clean
from tasks.wire.usage import is_tool_part

_ROLES: dict[str, Literal["user", "agent"]] = {"user": "user", "1": "user", "agent": "agent", "2": "agent"}


def is_legacy_rest(message: Any) -> bool:
    """Only in 0.3 REST does a message have `content` for its parts."""
    if type(message) is not dict:
        return False
    fields = read_object(message)
    return fields.get("parts") is None and fields.get("content") is not None


def role_of(message: Object) -> Literal["user", "agent", "unknown"]:
    return _ROLES.get(letters(str(message.get("role"))).removeprefix("role"), "unknown")


def read_message(message: Object, limits: Limits, skipped: list[BadEvent]) -> Message:
    """`skipped` gets the optional pieces that could not be read."""
    key = "content" if is_legacy_rest(message) else "parts"
    parts = read_list(message, key)
    texts: list[str] = []
    consumed: list[Consumed] = []
    data, tool_call, has_files = [], False, False
    own = 0  # how many of the texts come before the first carried artifact
    for index, value in enumerate(parts):
        try:
            if not consumed:
                own = len(texts)
            part = read_object(value)
            if type(part.get("text")) is str:
                texts.append(part["text"])
            if (content := part.get("data")) is not None:
                wrapped = key == "content" and type(content) is dict and content.keys() == {"data"}
                data.append(compact(content["data"] if wrapped else content))
                tool_call |= is_tool_part(part)
            has_files |= any(part.get(name) is not None for name in ("raw", "url", "file"))
            if use := _declared(part.get("metadata"), limits):
                consumed.append(use)
        except BadEvent as error:
            skipped.append(error.within(f"{key}[{index}]"))

    own_length = len(clean("\n".join(texts[:own]))) if consumed else 0
    metadata, task_type = message.get("metadata"), None
    if metadata and type(metadata) is dict:
        task_type = read_task_type(metadata, limits, skipped)
        ours = metadata.get("taskwake")
        if type(ours) is dict and ours.get("resumes") is not None:
            try:
                consumed.append(_resumed(ours["resumes"], limits))
            except BadEvent as error:
                skipped.append(error.within("metadata.taskwake.resumes"))

    role = message.get("role")
    references = _references(message, limits, skipped)
    return Message(
        optional_name(message, "messageId", limits) or digest([role, parts, references]),
        role_of(message),
        clean("\n".join(texts)),
        references,
        consumed,
        task_type,
        clean("\n".join(data)),
        tool_call,
        has_files,
        _filenames(parts) if has_files else [],
        own_length,
    )


def _filenames(parts: AnyList) -> list[str]:
    """They serve only search, so a bad one is passed over."""
    given = (
        part["file"].get("name") if type(part.get("file")) is dict else part.get("filename")
        for part in parts
        if type(part) is dict
    )
    return [clean(name) for name in given if name and type(name) is str]


def read_task_type(metadata: Object, limits: Limits, skipped: list[BadEvent]) -> str | None:
    try:
        return optional_name(read_object(metadata), "taskType", limits)
    except BadEvent as error:
        skipped.append(error.within("metadata"))
        return None


def _references(message: Object, limits: Limits, skipped: list[BadEvent]) -> list[str]:
    values = message.get("referenceTaskIds")
    if not values:
        return []
    references: dict[str, None] = {}
    for index, value in enumerate(values if type(values) in LISTS else [values]):
        try:
            if task_id := as_name(value, f"referenceTaskIds[{index}]", limits):
                references[task_id] = None
        except BadEvent as error:
            skipped.append(error)
        if len(references) > limits.references:
            raise PastLimit(f"more than the limit of {limits.references:,} references", "referenceTaskIds")
    return list(references)


def _declared(metadata: Any, limits: Limits) -> Consumed | None:
    if not metadata or type(metadata) is not dict:
        return None
    source = read_object(metadata)
    if not source.get("taskId") or not source.get("artifactId"):
        return None
    try:
        # Others use the key `agent` too, for things other than a name.
        agent = optional_name(source, "agent", limits) if type(source.get("agent")) is str else None
        return Consumed(read_name(source, "taskId", limits), agent, read_name(source, "artifactId", limits))
    except BadEvent as error:
        raise error.within("metadata") from None


def _resumed(value: Any, limits: Limits) -> Consumed:
    source = read_object({"taskId": value} if type(value) is str else value)
    return Consumed(read_name(source, "taskId", limits), optional_name(source, "agent", limits), resumes=True)
