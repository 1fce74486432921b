"""A message's data parts, made readable."""

from typing import Any, NamedTuple

import msgspec

from tasks.queries.detail import LONGEST_TEXT

MOST_PARTS = 10


class DataPart(NamedTuple):
    verb: str  # "Called", "Result of", "Tool use" or "Data"
    tool: str
    text: str


def data_parts(data: str, tool_call: bool) -> tuple[list[DataPart], bool]:
    """The first parts of `MessageRow.data`, and whether anything is left out."""
    lines = data.split("\n", MOST_PARTS) if data else []
    parts = [_part(line, tool_call) for line in lines[:MOST_PARTS]]
    shortened = len(lines) > MOST_PARTS or any(len(part.text) > LONGEST_TEXT for part in parts)
    return [part._replace(text=part.text[:LONGEST_TEXT]) for part in parts], shortened


def _part(line: str, tool_call: bool) -> DataPart:
    verb = "Tool use" if tool_call else "Data"
    try:
        value = msgspec.json.decode(line)
    except (msgspec.DecodeError, RecursionError):  # It was cut short.
        return DataPart(verb, "", line)
    if tool_call and isinstance(value, dict) and isinstance(name := value.get("name"), str):
        if "response" in value:
            return DataPart("Result of", name[:200], _written(value["response"]))
        return DataPart("Called", name[:200], _written(value["args"]) if value.get("args") else "")
    return DataPart(verb, "", _written(value))


def _written(value: Any) -> str:
    """An object is a line for each key, with its texts as they read and not as JSON escapes them."""
    if not isinstance(value, dict) or not value:
        return _json(value)
    return "\n".join(f"{key}: {item if item and isinstance(item, str) else _json(item)}" for key, item in value.items())


def _json(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
