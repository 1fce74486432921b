"""The panels that list a task's rows, a slice at a time."""

from typing import Any

import msgspec
from django.http import QueryDict

from dashboard import wording
from dashboard.views import whole_number
from tasks.rules.provenance import provenance
from tasks.rules.spend import part_of
from tasks.store.accounts.access import Principal
from tasks.store.reading import detail
from tasks.store.reading.queries import TaskView

ROWS = 50
LATEST_MESSAGES = 5
KINDS = {
    "Status": "statusUpdate",
    "Snapshot": "task",
    "Chunk": "artifactUpdate",
}


def charges(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    rows, older = detail.charges(view.pk, whole_number(params, "before"), ROWS)
    window = view.task.window
    parts = [wording.PARTS[part_of(charge.start, charge.at, window)] if window else "" for charge in rows]
    return {"charges": list(zip(rows, parts, map(provenance, rows), strict=True)), **_paging(params, older)}


def latest_messages(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    rows, older = detail.messages(view.pk, None, LATEST_MESSAGES)
    return {"messages_shown": rows, "older": older, "longest": detail.LONGEST_TEXT}


def messages(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    rows, older = detail.messages(view.pk, whole_number(params, "before"), ROWS)
    return {"messages_shown": rows, "longest": detail.LONGEST_TEXT, **_paging(params, older)}


def events(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    rows, older = detail.events(view.pk, whole_number(params, "before"), ROWS)
    shown = [(row, KINDS.get(row.kind, row.kind[:1].lower() + row.kind[1:]), _indented(row.start)) for row in rows]
    return {"events": shown, "longest": detail.LONGEST_TEXT, **_paging(params, older)}


def _paging(params: QueryDict, older: int | None) -> dict[str, Any]:
    return {"older": older, "paged": "before" in params}


def _indented(raw: str) -> str:
    try:
        return msgspec.json.format(raw)
    except (msgspec.DecodeError, RecursionError):  # It was cut short.
        return raw
