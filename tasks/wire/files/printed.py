"""Recognizes a log of printed events, which cannot be read, to say what would work instead."""

import re

_OF_EVENT = re.compile(
    rb"(?i)task_?id|context_?id|artifact_?id|message_?id|task_?state|status[_-]?update|artifact[_-]?update"
    rb"|\Atask \{|\bTask[(\[{]|'task':|kind['\"]?\s*[=:]\s*['\"](?:task|message)"
)
_JSON_AFTER_TEXT = re.compile(rb'\A[^{\n]+\{\s*"[^"\n]+"\s*:')
_PRINTED = re.compile(rb"\w=|[{,]\s*'\w+':|(?:\A|[{,\s])\w+(?::\s*['\"{]| \{)|&\{")
SAMPLE = 1000  # bytes that are enough to tell

_AFTER_TEXT = "Each event must begin its line: remove what the log put before it, as with sed 's/^[^{]*//'"
_NOT_JSON = (
    "This looks like a printed object. Write each event as JSON, one to a line: in Python with "
    "event.model_dump_json(by_alias=True) (a2a-sdk 0.3) or json_format.MessageToJson(event) (1.0), in JavaScript with "
    "JSON.stringify(event). The agent's own stream, saved with curl -N, works too"
)


def advice(text: bytes) -> str:
    """For the beginning of text that is not JSON. Empty unless it looks like an event."""
    if not _OF_EVENT.search(text) or re.match(rb'\{\s*"', text):
        return ""
    if _JSON_AFTER_TEXT.search(text) and not re.match(rb"[^{]*\w=['<]", text):
        return _AFTER_TEXT
    return _NOT_JSON if _PRINTED.search(text) else ""
