"""Takes an agent's answer out of its envelope, byte for byte, or raises the failure that it means."""

from itertools import islice
from typing import Any, NamedTuple

import msgspec
from django.conf import settings

from tasks.agents.failures import (
    CallFailed,
    Crashed,
    Denied,
    ErrorResponse,
    ExtensionNeeded,
    NoAnswer,
    NotFound,
    TooLarge,
    Unreachable,
    Unsupported,
    quoted,
)
from tasks.wire import scanning
from tasks.wire.text import clean

_TASK_NOT_FOUND = -32001
_EXTENSION_REQUIRED = -32008
_DENIED = (-31401, -31403)  # the Go SDK's codes, which come with HTTP 200
_UNSUPPORTED = (-32004, -32601)
# The errors of JSON-RPC and A2A that turn a request down before any work. -32006, a bad answer, is not one.
_TURNED_DOWN = (-32700, -32600, -32602, -32002, -32003, -32005, -32007, -32008, -32009)
_LONGEST_PAGE = 50_000  # tasks; 100 are asked for, but an agent may not page at all


class _Envelope(msgspec.Struct):
    result: msgspec.Raw = msgspec.Raw()
    error: Any = None
    message: Any = None  # of an error of 0.3 REST


class _ListedStatus(msgspec.Struct, frozen=True):
    state: str | int | None = None
    timestamp: str | float | None = None


class _Entry(msgspec.Struct):
    id: str
    status: _ListedStatus | None = None


class _Listing(msgspec.Struct, rename="camel"):
    tasks: msgspec.Raw = msgspec.Raw(b"null")
    next_page_token: str | None = None
    total_size: int | None = None


class Listed(NamedTuple):
    id: str
    status: object  # equal for as long as the status is
    raw: bytes


class Page(NamedTuple):
    tasks: list[Listed]
    next: str
    total: int


def unwrap(status: int, body: bytes) -> bytes:
    try:
        envelope = msgspec.json.decode(body, type=_Envelope)
    except (ValueError, RecursionError, msgspec.DecodeError):
        envelope = None
    if status >= 300 or (envelope and envelope.error):
        failure = _failure(status, envelope or _Envelope())
        failure.in_doubt |= status >= 500  # A proxy may give any of them after it has passed the call on.
        raise failure
    # What is not strict JSON is left to the tolerant reader of events, which knows envelopes too.
    return bytes(envelope.result) or body if envelope else body


def read_page(answer: bytes) -> Page:
    try:
        listing = msgspec.json.decode(answer, type=_Listing, strict=False)
        entries = _entries(bytes(listing.tasks))
    except (ValueError, RecursionError, msgspec.DecodeError):
        raise NoAnswer("The agent's answer to ListTasks is not a list of tasks.") from None
    tasks = []
    for raw in entries:
        try:
            entry = msgspec.json.decode(raw, type=_Entry)
        except (ValueError, RecursionError, msgspec.DecodeError):
            continue
        if 0 < len(entry.id) <= settings.LIMITS.name and entry.id == clean(entry.id):
            tasks.append(Listed(entry.id, hash(entry.status), raw))
    only_garbage = entries and not tasks  # Unlike an empty page, that is no reason to ask for more.
    return Page(tasks, "" if only_garbage else listing.next_page_token or "", listing.total_size or 0)


def _entries(array: bytes) -> list[bytes]:
    if array == b"null":
        return []
    if not array.startswith(b"["):
        raise ValueError
    entries = list(islice(scanning.elements(array), _LONGEST_PAGE + 1))
    if len(entries) > _LONGEST_PAGE:
        raise TooLarge(f"The agent lists more than the limit of {_LONGEST_PAGE:,} tasks on one page.")
    return entries


def _failure(status: int, envelope: _Envelope) -> CallFailed:
    error = envelope.error if isinstance(envelope.error, dict) else {"message": envelope.error or envelope.message}
    code, words = error.get("code"), error.get("message")
    said = f": {quoted(words)}" if words else "."
    reasons = str(error.get("details") or error.get("data") or "")
    if status in (401, 403):
        return Denied(f"The agent turned down the dashboard's credentials (HTTP {status}).")
    if code in _DENIED:
        return Denied(f"The agent turned down the dashboard's credentials (error {code}).")
    if code == _EXTENSION_REQUIRED or "EXTENSION_SUPPORT_REQUIRED" in reasons:
        return ExtensionNeeded(f"The agent requires an extension{said}")
    if code == _TASK_NOT_FOUND or "TASK_NOT_FOUND" in reasons or (status == 404 and "task" in str(words).lower()):
        return NotFound()
    if code in _UNSUPPORTED or "UNSUPPORTED_OPERATION" in reasons or status in (404, 405, 501):
        return Unsupported(f"The agent does not take this call{'' if status < 300 else f' (HTTP {status})'}{said}")
    if status in (429, 503):
        return Unreachable(f"The agent is not taking calls at present (HTTP {status}).")
    if status in (408, 499) or status > 500:
        return NoAnswer(f"A gateway got no answer from the agent (HTTP {status}).")
    text = f"The agent answered with {f'error {code}' if type(code) is int else f'HTTP {status}'}{said}"
    turned_down = code in _TURNED_DOWN or (400 <= status < 500 and code not in (-32603, -32006))
    return ErrorResponse(text) if turned_down else Crashed(text)
