"""The confirmation for a set of tasks: a selection, all that a filter matches, or a task's delegates."""

from collections.abc import Callable

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from dashboard.access import Request, requires
from dashboard.links import task_url
from dashboard.responses import asked_task, done, form_view, problem
from dashboard.views.cancel.lists import UNFOLDED, listed
from dashboard.views.cancel.offer import CancelForm
from tasks import clock
from tasks.derived import freshness
from tasks.queries import delegates
from tasks.queries.cancels import Running, count_by_agent, count_downstream, effects_so_far, running, running_matches
from tasks.queries.search import Filters
from tasks.rules.refusals import INVALID, Refused
from tasks.rules.targets import Role
from tasks.services import cancels


@requires("operator")
@form_view
def selected(request: Request) -> HttpResponse:
    picked = request.GET.getlist("pick")
    if not picked or not all(text.isascii() and text.isdigit() and len(text) <= 18 for text in picked):
        return problem(request, 400, "No task is selected", "Tick the tasks in the list first.")
    pks, scope = set(map(int, picked)), request.principal.agents
    return _confirm(request, lambda: running(pks, scope), "Selected from the list", reverse("tasks"))


@requires("operator")
@form_view
def matching(request: Request) -> HttpResponse:
    # A filter that was misspelt must not pass for no filter, which is every task.
    if unknown := sorted(request.GET.keys() - Filters.base_fields.keys()):
        raise Refused(f"{unknown[0][:80]}: there is no such filter", INVALID)
    filters = Filters(request.GET)
    terms = ", ".join(f"{name} “{value}”" for name, value in filters.given().items() if name != "sort")
    chosen = f"All that matched {terms}" if terms else "Every task that had not ended, with no filter"
    back = f"{reverse('tasks')}?{request.GET.urlencode()}"
    enough_to_refuse = cancels.MOST_TARGETS + 1
    return _confirm(request, lambda: running_matches(filters, request.principal.agents, enough_to_refuse), chosen, back)


@requires("operator")
@form_view
def delegated(request: Request) -> HttpResponse:
    view, scope = asked_task(request.GET, request.principal), request.principal.agents
    task = view.task
    chosen, back = f"The running delegates of {task.agent} {task.id}", task_url(task.agent, task.id)
    return _confirm(request, lambda: running(delegates.of([view.pk], scope).running, scope), chosen, back)


def _confirm(request: Request, find: Callable[[], Running], chosen: str, back: str) -> HttpResponse:
    form, scope = CancelForm(request, chosen), request.principal.agents
    if form.is_valid():
        targets: dict[int, Role] = dict.fromkeys(form.offer.groups.get("selected", ()), "selected")
        if targets:
            targets |= form.included("delegate")
            reason = form.cleaned_data["reason"]
            bulk = cancels.request_bulk_cancel(request.principal, targets, reason, form.offer.key, chosen).stored
            return done(request, reverse("bulk-cancel", args=[bulk.pk]))
        form.add_error(None, "Nothing was requested. Look at these tasks first, then confirm.")
    freshness.for_page()
    found = find()
    pks = found.pks
    cancels.check_size(len(pks))
    if not pks:
        return problem(request, 409, "Nothing to cancel", "None of these tasks is still running.")
    if not found.any_reachable:
        cause = "No URL is registered for the agents of these tasks. An administrator can add one on the Agents page."
        return problem(request, 409, "No cancel can be sent", cause)
    theirs = delegates.of(pks, scope)
    working = running(theirs.running, scope)
    effects_total, effects = effects_so_far(pks, UNFOLDED)
    context = {
        **form.showing({"selected": pks, "delegate": working.pks}),
        "chosen": chosen,
        "url": back,
        "now": clock.now(),
        "targets": listed(pks, scope, no_url=found.no_url),
        "by_agent": count_by_agent(pks),
        "delegated": theirs,
        "delegates": listed(theirs.running, scope, theirs.depths, *working),
        "downstream": count_downstream(pks, scope),
        "effects": effects,
        "effects_total": effects_total,
    }
    return render(request, "cancel/confirm_many.html", context, status=400 if form.is_bound else 200)
