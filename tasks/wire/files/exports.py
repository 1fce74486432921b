"""The lines of an export: a header, then each agent's settings, then the log."""

from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from tasks.rules.events import Terms
from tasks.rules.liveness import STALL_LIMIT
from tasks.wire.errors import BadEvent

_TAG = "taskwakeExport"
_Name = Annotated[str, Meta(min_length=1, pattern=r"\A[^\x00]*\Z")]


class _Line(Struct, tag_field=_TAG, rename="camel", omit_defaults=True):
    pass


class Header(_Line, tag="header"):
    version: Literal[1]
    has_limits: bool = False  # its events say which limits they were read under, unless those were the defaults


class AgentSettings(_Line, tag="agent"):
    """Those that a report depends on. Never its URL or its credentials."""

    agent: _Name
    cancel_limit: Annotated[int, Meta(ge=0, lt=2**31)]
    automatic_references: bool
    match_text: bool = True
    name_history: list[_Name] | None = None
    retired: bool = False
    caller_path: str = ""
    stall_limit: Annotated[int, Meta(ge=1, lt=2**31)] = STALL_LIMIT


class Logged(_Line, tag="event"):
    agent: _Name
    at: str
    source: _Name
    raw: str
    key: _Name | None = None
    terms: Terms | None = None
    live: bool = False  # its task was heard live and had not ended, so it can stall


Line: TypeAlias = Header | AgentSettings | Logged


def is_export_line(value: Any) -> bool:
    return type(value) is dict and _TAG in value


def read_line(value: Any) -> Line:
    try:
        return msgspec.convert(value, Line, strict=False)
    except msgspec.ValidationError as error:
        raise BadEvent(f"not a line of an export that this version reads: {str(error)[:200]!r}") from None


def write_line(line: Line) -> bytes:
    return msgspec.json.encode(line) + b"\n"
