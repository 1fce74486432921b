"""The live page of a bulk cancel."""

from typing import Any

from django.core.exceptions import BadRequest
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import render

from dashboard import wording
from dashboard.access import Request, viewer_page
from dashboard.live import LiveView
from dashboard.responses import whole_number
from dashboard.views.spend import words
from dashboard.wording import STATES, Label
from tasks.queries import bulk_cancels, delegates, tracking
from tasks.rules import tally
from tasks.rules.access import Principal
from tasks.rules.tally import Tally
from tasks.rules.units import Time

ROWS = 50
LABELS = {
    "not_honored": Label("Not honored", "bad", "failed-check", "It was asked in time, and ended in another state."),
    "refused": Label("Refused", "bad", "rejected", "The agent turned the request down. The task may be running."),
    "not_found": Label("Not found", "bad", "unknown", "The agent does not know this task."),
    "expired": Label("Expired", "bad", "failed", "The request could not be delivered, and is no longer tried."),
    "no_url": Label("No URL", "bad", "unknown", "Its agent had no URL, so nothing was sent."),
    "no_answer": Label("No answer", "warn", "unknown", "The request may have arrived. The task may be running."),
    "unreachable": Label("Unreachable", "warn", "waiting", "The request was not delivered."),
    "not_requested": Label("Not requested", "warn", "unknown", "No request has been stored for it."),
    "withdrawn": Label("Withdrawn", "warn", "unknown", "Tracking was stopped before the request was delivered."),
    "waiting": Label("Waiting", "warn", "waiting", "The request is stored, and the agent has not answered."),
    "requested": STATES["pending"],
    "canceled": Label("Canceled", "good", "canceled", "The agent says that it stopped."),
    "ended_first": Label("Ended first", "neutral", "info", "It ended before a request reached it."),
}


def _load(params: QueryDict, principal: Principal) -> dict[str, Any]:
    report = bulk_cancels.report(whole_number(params, "id") or 0, principal.agents)
    if report is None:
        raise Http404
    only, skip = params.get("outcome", ""), whole_number(params, "skip") or 0
    if only and only not in LABELS:
        raise BadRequest(f"outcome must be one of {', '.join(LABELS)}")
    wanted = [target for target in report.targets if only in ("", target.outcome)]
    shown = wanted[skip : skip + ROWS]
    own = [target.pk for target in report.targets if target.role == "task"]
    others = [target.pk for target in report.targets if target.role != "task"]
    start = report.bulk.requested_at
    own_cost = bulk_cancels.cost([target for target in report.targets if target.role == "task"], principal.agents)
    others_cost = bulk_cancels.cost([target for target in report.targets if target.role != "task"], principal.agents)
    cost = tally.total([own_cost, others_cost])
    theirs = cost.of_delegates
    beyond_targets = theirs.money or theirs.count("tasks") > theirs.count("own_cancel")
    return {
        "report": report,
        "bulk": report.bulk,
        "not_ended": sum(not target.ended for target in report.targets),
        "overdue": sum(target.overdue for target in report.targets),
        "left_out": delegates.of(own + others, principal.agents),
        "totals": [(name, LABELS[name], count) for name, count in report.totals().items()],
        "own_spend": _spent(own, start, own_cost),
        "others_spend": _spent(others, start, others_cost),
        "delegates": words.delegates(theirs) if beyond_targets else None,
        "estimate": words.estimate(cost),
        "reasons": words.reasons(cost),
        "rows": [_row(detail) for detail in bulk_cancels.details(shown, principal.agents)],
        "only": only,
        "first": skip + 1,
        "last": skip + len(shown),
        "wanted": len(wanted),
        "previous": max(0, skip - ROWS) if skip else None,
        "next": skip + ROWS if len(wanted) > skip + ROWS else None,
        "watch": {target.pk for target in shown},
    }


def _spent(pks: list[int], start: Time, cost: Tally) -> dict[str, Any] | None:
    if not pks:
        return None
    spent = delegates.spent_since(pks, start)
    text = wording.window_spend(spent.together, cost.is_lower_bound)
    return {"text": text, "silent": spent.silent, "estimate": words.estimate(cost)}


def _row(
    detail: bulk_cancels.Detail,
) -> tuple[bulk_cancels.Detail, Label, tracking.Tracking | None, words.Delegates | None]:
    target = detail.standing
    theirs = None if detail.task.requested_at is None else words.delegates(detail.delegates)
    return detail, LABELS[target.outcome], tracking.status(target.pk) if target.overdue else None, theirs


OUTCOMES = LiveView("bulk-cancel", _load, ["cancel/totals.html", "cancel/targets.html"])


@viewer_page
def page(request: Request, pk: int) -> HttpResponse:
    params = {name: request.GET[name] for name in ("outcome", "skip") if name in request.GET}
    return render(request, "cancel/outcomes.html", OUTCOMES.open(request, {"id": pk, **params}))
