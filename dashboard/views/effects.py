"""Side effects: the list for all tasks, one task's panel, and the dialogs that undo or accept them."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import path

from dashboard.access import Request, requires, viewer_page
from dashboard.forms import ConfirmForm
from dashboard.live import LiveView
from dashboard.responses import asked_task, end_task_dialog, form_view, posted, task_dialog
from dashboard.views.listing import filter_bar
from dashboard.wording import MOMENTS, Label
from tasks.queries import agents, compensations, effects
from tasks.queries.effects import Filters, Line
from tasks.queries.follow_ups import latest
from tasks.queries.tasks import TaskView
from tasks.rules.access import Principal
from tasks.rules.effects import OPEN
from tasks.rules.follow_ups import COMPENSATION
from tasks.rules.refusals import Refused
from tasks.services import decisions, follow_ups

STANDINGS = {
    "open": Label("Open", "warn", "review", "Neither undone nor accepted."),
    "undoing": Label("Undo requested", "info", "pending", "Open until the undo completes or the agent reports it."),
    "undo_failed": Label("Undo failed", "bad", "failed"),
    "undo_unconfirmed": Label("Undo not confirmed", "warn", "unknown", "It is not known whether it was undone."),
    "undone": Label("Undone", "good", "completed"),
    "accepted": Label("Accepted", "good", "completed", "An operator decided that it stays."),
}
UNDO_CANCELED = Label("Undo canceled", "warn", "canceled", "Its task was canceled, perhaps part of the way through.")
FLAGS = {
    "repeated": Label("Done twice", "bad", "warning", "Its key had been carried out before."),
    "no_key": Label("No key", "warn", "", "A retry could repeat it unnoticed."),
    "retry": Label("Suppressed retry", "neutral", "", "Its key stopped it, so nothing was done."),
    "undo": Label("Reported undo", "neutral", "", "The agent reported that it undid an earlier effect."),
}
ON_A_TASK = 20
MOST_COUNTED = 10_000
COUNTS = {
    "Open": Filters(standing="open"),
    MOMENTS["window"].text: Filters(moment="window"),
    MOMENTS["after"].text: Filters(moment="after"),
    FLAGS["repeated"].text: Filters(flag="repeated"),
    FLAGS["no_key"].text: Filters(flag="no_key"),
}


class Shown(NamedTuple):
    line: Line
    flags: list[Label]
    moment: Label | None
    standing: Label | None
    open: bool
    can_undo: bool
    has_action: bool


def _shown(lines: Sequence[Line]) -> list[Shown]:
    actions = compensations.actions_for({(line.task.agent, line.row.kind) for line in lines})
    shown = []
    for line in lines:
        row, has_action = line.row, (line.task.agent, line.row.kind) in actions
        done, busy = row.role == "effect", line.compensation is not None and line.compensation.busy
        holds = {"repeated": row.repeated, "no_key": done and row.key is None, row.role: True}
        stands = done and row.standing in ("", *OPEN) and line.task.ended_at is not None
        flags = [label for name, label in FLAGS.items() if holds.get(name)]
        canceled = row.standing == "undo_failed" and line.compensation and line.compensation.stage == "canceled"
        labels = MOMENTS.get(row.moment), UNDO_CANCELED if canceled else STANDINGS.get(row.standing)
        shown.append(Shown(line, flags, *labels, row.standing in OPEN, stands and has_action and not busy, has_action))
    return shown


def panel(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    if not view.task.effects:
        return {}
    return {
        "effects_shown": _shown(effects.of_task(view.pk, principal.agents, ON_A_TASK)),
        "open_effects": effects.count_open(view.pk),
    }


def _load(params: QueryDict, principal: Principal) -> dict[str, Any]:
    filters = Filters(params)
    lines, after = effects.find(filters, principal.agents, params.get("cursor"))
    counts = [
        (label, urlencode(these.given()), effects.count(these, principal.agents, MOST_COUNTED + 1))
        for label, these in COUNTS.items()
    ]
    return {
        "effects_shown": _shown(lines),
        "filters": filters,
        "given": filters.given(),
        "query": urlencode(filters.given()),
        "next": after and urlencode({**filters.given(), "cursor": after}),
        "counts": counts,
        "most": MOST_COUNTED,
        "fleet": True,
        "watch": set(),  # Most events are no effects, and the periodic look finds those that are.
    }


LIVE = LiveView("effects", _load, ["effects/counts.html", "effects/list.html"])


@viewer_page
def page(request: Request) -> HttpResponse:
    context, scope = LIVE.open(request), request.principal.agents
    selects = {
        "agent": ("Agent", {name: name for name in agents.names(scope)}),
        "kind": ("Kind", {kind: kind for kind in effects.kinds(scope)}),
        "moment": ("When", {name: label.text for name, label in MOMENTS.items()}),
        "standing": ("Status", {name: label.text for name, label in STANDINGS.items()}),
        "flag": ("Mark", {name: label.text for name, label in FLAGS.items()}),
    }
    return render(request, "effects/page.html", context | filter_bar(context["filters"], selects))


@requires("operator")
@form_view
def undo(request: Request) -> HttpResponse:
    principal, effect = request.principal, request.GET.get("effect", "")
    view = asked_task(request.GET, principal)
    task, plan = view.task, compensations.plan(principal.agents, view, effect)
    form = ConfirmForm(posted(request), initial={"seen": plan.seen})
    if form.is_valid():
        sent = follow_ups.undo(principal, task.agent, task.id, effect, **form.cleaned_data)
        return end_task_dialog(request, task, sent)
    last = latest(task, COMPENSATION, effect, principal.agents)
    return task_dialog(request, "effects/undo.html", task, form, plan=plan, last=last)


@requires("operator")
@form_view
def accept_all(request: Request) -> HttpResponse:
    """A single effect is accepted like any other decision, by `review.decide`."""
    view = asked_task(request.GET, request.principal)
    task, (references, seen) = view.task, compensations.open_effects(view.pk)
    if not references:
        raise Refused("No effect of this task is open.")
    form = ConfirmForm(posted(request), initial={"seen": seen})
    if form.is_valid():
        accepted = decisions.accept_effects(request.principal, task.agent, task.id, **form.cleaned_data)
        return end_task_dialog(request, task, accepted)
    title = f"Accept {min(len(references), decisions.MOST_AT_ONCE):,} of {len(references):,} open effects"
    return task_dialog(request, "settle/decide.html", task, form, title=title)


urlpatterns = [
    path("effects", page, name="effects"),
    path("effects/undo", undo, name="undo-effect"),
    path("effects/accept", accept_all, name="accept-effects"),
]
