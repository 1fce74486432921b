"""The ledger: across the fleet, and as a panel of one task."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.access import Request, requires
from dashboard.live import LiveView
from dashboard.views.effects.words import FLAGS, MOMENTS, STANDINGS
from dashboard.views.listing import filter_bar
from dashboard.wording import Label
from tasks.queries import agents, compensations, effects
from tasks.queries.effects import Filters, Line
from tasks.queries.tasks import TaskView
from tasks.rules.access import Principal
from tasks.rules.effects import OPEN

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
        labels = MOMENTS.get(row.moment), STANDINGS.get(row.standing)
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


@requires("viewer")
@require_safe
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
