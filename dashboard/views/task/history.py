"""The panels that list a task's rows, a slice at a time."""

import re
from typing import Any

import msgspec
from django.http import QueryDict

from dashboard import wording
from dashboard.responses import whole_number
from dashboard.wording import MOMENTS
from tasks.queries import calls, detail, visibility
from tasks.queries.tasks import TaskView
from tasks.rules.access import Principal
from tasks.rules.events import CALL_STATES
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
    "NotFound": "taskNotFound",
}
_CALL_STATE = re.compile(rf'"state"\s*:\s*"({"|".join(CALL_STATES)})"')


def charges(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    rows, older = detail.charges(view.pk, whole_number(params, "before"), ROWS)
    window = view.task.window
    parts = [wording.PARTS[part_of(charge.start, charge.at, window)] if window else "" for charge in rows]
    return {"charges": list(zip(rows, parts, map(provenance, rows), strict=True)), **_paging(params, older)}


def model_calls(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    """The latest calls, above the first page of charges. Those that no charge tells of come first."""
    if "before" in params:
        return {}
    made = calls.of_task(view.pk, view.task, ROWS + 1)
    made.sort(key=lambda call: (not call.estimate, -call.since))
    labels = wording.CALL_STATES | ({"inFlight": wording.CALL_STATES["lost"]} if view.task.doubt else {})
    shown = [(call, labels[call.state], call.at - call.since) for call in made[:ROWS]]
    return {"calls": shown, "more_calls": len(made) > ROWS}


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
    progress = "progress" in params
    rows, older = detail.events(view.pk, principal.agents, whole_number(params, "before"), ROWS, progress)
    return {
        "events": [(row, _kind(row.kind, row.start), _indented(row.start)) for row in rows],
        "events_total": visibility.count_events(view.task, principal.agents),
        "longest": detail.LONGEST_TEXT,
        "progress": progress,
        **_paging(params, older),
    }


def _kind(kind: str, raw: str) -> str:
    if kind == "Call" and (state := _CALL_STATE.search(raw)):
        return f"call {wording.CALL_STATES[state[1]].text.lower()}"
    return KINDS.get(kind, kind[:1].lower() + kind[1:])


def _paging(params: QueryDict, older: int | None) -> dict[str, Any]:
    return {"older": older, "paged": "before" in params}


def _indented(raw: str) -> str:
    try:
        return msgspec.json.format(raw)
    except (msgspec.DecodeError, RecursionError):  # It was cut short.
        return raw
