"""Undoing one effect, and accepting all that are open. One alone is accepted like any other decision."""

from django.http import HttpResponse

from dashboard.access import Request, requires
from dashboard.responses import asked_task, form_view
from dashboard.views.confirming import ConfirmForm, ask, confirmed, form_for
from tasks.queries import compensations
from tasks.queries.follow_ups import latest
from tasks.rules.follow_ups import COMPENSATION
from tasks.rules.refusals import Refused
from tasks.services import decisions, follow_ups


@requires("operator")
@form_view
def undo(request: Request) -> HttpResponse:
    view, effect, principal = (
        asked_task(request.GET, request.principal),
        request.GET.get("effect", ""),
        request.principal,
    )
    task, plan = view.task, compensations.plan(principal.agents, view, effect)
    form = form_for(request, ConfirmForm, seen=plan.seen)
    if form.is_valid():
        return confirmed(request, task, follow_ups.undo(principal, task.agent, task.id, effect, **form.cleaned_data))
    last = latest(task, COMPENSATION, effect, principal.agents)
    return ask(request, "effects/undo.html", task, form, plan=plan, last=last)


@requires("operator")
@form_view
def accept_all(request: Request) -> HttpResponse:
    view = asked_task(request.GET, request.principal)
    task, (references, seen) = view.task, compensations.open_effects(view.pk)
    if not references:
        raise Refused("No effect of this task is open.")
    form = form_for(request, ConfirmForm, seen=seen)
    if form.is_valid():
        accepted = decisions.accept_effects(request.principal, task.agent, task.id, **form.cleaned_data)
        return confirmed(request, task, accepted)
    title = f"Accept {min(len(references), decisions.MOST_AT_ONCE):,} of {len(references):,} open effects"
    return ask(request, "settle/decide.html", task, form, title=title)
