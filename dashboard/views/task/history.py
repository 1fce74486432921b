"""The panels that list a task's rows, a slice at a time."""

from typing import Any

import msgspec
from django.http import QueryDict

from dashboard import wording
from dashboard.responses import whole_number
from dashboard.wording import MOMENTS
from tasks.queries import detail, visibility
from tasks.queries.tasks import TaskView
from tasks.rules.access import Principal
from tasks.rules.lineage import is_source
from tasks.rules.policy import output_uses
from tasks.rules.provenance import provenance
from tasks.rules.spend import part_of
from tasks.rules.task import SAID, moment

ROWS = 50
LATEST_MESSAGES = 5
LATEST_SAID = 8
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


def said(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    """The last that a stopped task said, in the order in which it said it."""
    task = view.task
    if task.said_at is None or not is_source(task):
        return {}
    rows, older = detail.messages(view.pk, None, LATEST_SAID, said=True)
    return {
        "said": [(row, MOMENTS.get(moment(task, row.at)) if row.earliest is None else None) for row in reversed(rows)],
        "said_earlier": older,
        "said_discarded": output_uses(task).get(SAID) == "discarded",
        "longest": detail.LONGEST_TEXT,
    }


def latest_messages(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    only = {"said": False} if is_source(view.task) else {}  # The rest has a panel of its own.
    rows, older = detail.messages(view.pk, None, LATEST_MESSAGES, **only)
    return {"messages_shown": rows, "older": older, "longest": detail.LONGEST_TEXT}


def messages(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    rows, older = detail.messages(view.pk, whole_number(params, "before"), ROWS)
    return {"messages_shown": rows, "longest": detail.LONGEST_TEXT, **_paging(params, older)}


def events(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    rows, older = detail.events(view.pk, principal.agents, whole_number(params, "before"), ROWS)
    shown = [(row, KINDS.get(row.kind, row.kind[:1].lower() + row.kind[1:]), _indented(row.start)) for row in rows]
    total = visibility.count_events(view.task, principal.agents)
    return {"events": shown, "events_total": total, "longest": detail.LONGEST_TEXT, **_paging(params, older)}


def _paging(params: QueryDict, older: int | None) -> dict[str, Any]:
    return {"older": older, "paged": "before" in params}


def _indented(raw: str) -> str:
    try:
        return msgspec.json.format(raw)
    except (msgspec.DecodeError, RecursionError):  # It was cut short.
        return raw
