"""The confirmations of a cancel: for one task, a selection, all that a filter matches, or a task's delegates."""

import secrets
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from django import forms
from django.core import signing
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe
from django_htmx.middleware import HtmxDetails

from dashboard.access import Request, requires
from dashboard.forms import ReasonForm
from dashboard.links import about, task_url
from dashboard.responses import (
    asked_task,
    end_dialog_at,
    form_page,
    form_view,
    is_whole_number,
    posted,
    problem,
    task_dialog,
)
from dashboard.views.cancel.lists import UNFOLDED, Listed, listed
from dashboard.wording import POLICIES
from tasks import clock
from tasks.derived import freshness
from tasks.models.bulk import BulkCancel
from tasks.queries import delegates, detail, graph, policies, spending
from tasks.queries.cancels import (
    Related,
    Running,
    attempts,
    count_by_agent,
    count_downstream,
    effects_so_far,
    in_flight,
    in_flight_among,
    related,
    running,
    running_matches,
)
from tasks.queries.search import Filters
from tasks.queries.tasks import TaskView
from tasks.rules.access import Scope
from tasks.rules.artifacts import by_concern, status_if_stopped
from tasks.rules.refusals import CONFLICT, INVALID, UNREACHABLE, Refused, no_task
from tasks.rules.targets import Role
from tasks.services import cancels

VALID_MINUTES = 15  # Later than that, what the operator read of the tasks no longer holds.
MOST_ARTIFACTS = 6
MOST_EDGES = 10_000  # With more below a task, its confirmation opens first and its dependents follow.
FEW = 5  # past cancels; from fewer, nothing is "usual"


class Offer(NamedTuple):
    key: str  # One form is one request.
    groups: dict[str, list[int]]  # task pks, by role


class CancelForm(ReasonForm):
    """Carries the tasks that it showed, signed, so that confirming it can cancel no others."""

    def __init__(self, request: Request, about: object) -> None:
        """A signature holds for one person, one address and one subject."""
        super().__init__(posted(request))
        self.fields["reason"].help_text = "Kept with your name, and sent to the agent."
        self.fields["reason"].widget.attrs["data-focus"] = True
        self._salt = f"cancel {request.principal.sender} {request.path} {about}"
        self.offer = Offer(str(self.data.get("nonce", ""))[:64], {})

    def clean(self) -> dict[str, Any] | None:
        groups: dict[str, list[int]] = {}
        # Dependents that followed the form have a signature of their own. The form's comes first, and gives the key.
        for shown in filter(None, reversed(self.data.getlist("shown"))):  # type: ignore[attr-defined]
            try:
                key, steps = signing.loads(shown, salt=self._salt, max_age=VALID_MINUTES * 60)
            except signing.BadSignature:
                raise forms.ValidationError(
                    "That confirmation was out of date, so nothing was requested. This is how things stand now."
                ) from None
            groups |= {role: list(accumulate(some)) for role, some in steps.items()}
            self.offer = Offer(key, groups)
        return super().clean()

    def showing(self, groups: Mapping[Role, Collection[int]]) -> dict[str, Any]:
        """The context for a form that offers these tasks. Differences between pks compress to almost nothing."""
        steps = {role: [b - a for a, b in pairwise([0, *sorted(pks)])] for role, pks in groups.items()}
        shown = signing.dumps([secrets.token_urlsafe(), steps], salt=self._salt, compress=True)
        return {"shown": shown, "ticked": self.ticked(), "all_of": self.all_of()}

    def ticked(self) -> set[str]:
        return set(self.data.getlist("with") if self.is_bound else ())  # type: ignore[attr-defined]

    def all_of(self) -> set[str]:
        return set(self.data.getlist("all") if self.is_bound else ())  # type: ignore[attr-defined]

    def included(self, *roles: Role) -> dict[int, Role]:
        """What was both offered and ticked."""
        ticked, all_of = self.ticked(), self.all_of()
        offered = ((pk, role) for role in roles for pk in self.offer.groups.get(role, ()))
        return {pk: role for pk, role in offered if role in all_of or str(pk) in ticked}


@contextmanager
def no_url_as_conflict() -> Iterator[None]:
    """These pages answer 409 for an agent that has no URL, where the API answers 422."""
    try:
        yield
    except Refused as error:
        raise Refused(str(error), CONFLICT if error.status == UNREACHABLE else error.status) from None


def stay(request: Request, otherwise: str) -> HttpResponse:
    """End a dialog about one task on the page that opened it, which is live."""
    return HttpResponse() if HtmxDetails(request) else end_dialog_at(request, otherwise)


@requires("operator")
@form_view
def cancel(request: Request) -> HttpResponse:
    agent, task_id = request.GET.get("agent", ""), request.GET.get("task", "")
    form = CancelForm(request, ascii((agent, task_id)))
    if form.is_valid():
        reason, others = form.cleaned_data["reason"], form.included("delegate", "dependent")
        with no_url_as_conflict():
            stored = cancels.request_cancel(request.principal, agent, task_id, reason, form.offer.key, others).stored
        if isinstance(stored, BulkCancel):
            return end_dialog_at(request, reverse("bulk-cancel", args=[stored.pk]))
        return stay(request, task_url(agent, task_id))
    view = asked_task(request.GET, request.principal)
    task, scope, asked = view.task, request.principal.agents, request.GET.get("dependents")
    if asked == "only" and not form.is_bound:
        found = related(view.pk, scope)
        later = {**form.showing({"dependent": found.dependents.pks}), "dependents": _dependents(found, scope)}
        return render(request, "cancel/dependents_later.html", {"task": task, **later})
    if task.is_bare_message:
        return problem(request, 409, "This is not a task", str(no_task()))
    if task.ended_at is not None:
        return problem(request, 409, "This task has ended", f"It is {task.state}, so there is nothing to cancel.")
    if not detail.has_url(task.agent):
        cause = f"No URL is registered for {task.agent}. An administrator can add one on the Agents page."
        return problem(request, 409, "A cancel cannot be sent", cause)
    context = consequences(view, scope, form, at_once=form.is_bound or asked == "now")
    if context["still_sending"]:
        form.fields["reason"].help_text = "Kept with your name. The agent gets the reason that was given first."
    return task_dialog(request, "cancel/confirm.html", task, form, view=view, now=clock.now(), **context)


@requires("operator")
@require_safe
def so_far(request: Request) -> HttpResponse:
    """The head of an open confirmation, which asks for it again and again: calls come and go in seconds."""
    task = asked_task(request.GET, request.principal).task
    return render(request, "cancel/so_far.html", {"task": task, "now": clock.now(), "in_flight": in_flight([task])})


def _dependents(found: Related, scope: Scope) -> Listed:
    tickable, depths = set(found.dependents.pks), found.at_risk
    return listed(sorted(depths, key=lambda pk: (pk not in tickable, depths[pk], pk)), scope, depths, *found.dependents)


def consequences(view: TaskView, scope: Scope, form: CancelForm, at_once: bool) -> dict[str, Any]:
    freshness.for_page()
    task = view.task
    counting = not at_once and graph.leads_far(view.pk, scope, MOST_EDGES)
    found = related(view.pk, scope, dependents=not counting)
    delegated = found.delegated
    offered: dict[Role, list[int]] = {"delegate": found.delegates.pks}
    if not counting:
        offered["dependent"] = found.dependents.pks
    surviving = [(id, task.artifacts[id]) for id in by_concern(task, MOST_ARTIFACTS)[:MOST_ARTIFACTS]]
    past = spending.forecast(task.agent, but=view.pk)
    effects_total, effects = effects_so_far([view.pk], UNFOLDED)
    return {
        **form.showing(offered),
        "in_flight": in_flight([task]),
        "policy": (policy := policies.of_type(task.type)) and POLICIES[policy.policy],
        "delegated": delegated,
        "delegates": listed(delegated.running, scope, delegated.depths, *found.delegates),
        "dependents": _dependents(found, scope),
        "counting": counting,
        "past": past,
        "past_delegates": spending.delegates_forecast(task.agent, scope, but=view.pk),
        "outlived": spending.outlived([task.agent]),
        "few": past.times.sample < FEW,
        "effects": effects,
        "effects_total": effects_total,
        "artifacts": [(output.title or id, output, status_if_stopped(task, output)) for id, output in surviving],
        "more_artifacts": max(0, len(task.artifacts) - MOST_ARTIFACTS),
        "still_sending": any(attempt.open for attempt in attempts(view.pk)),
    }


@requires("operator")
@form_view
def selected(request: Request) -> HttpResponse:
    picked = request.GET.getlist("pick")
    if not picked or not all(map(is_whole_number, picked)):
        return problem(request, 400, "No task is selected", "Tick the tasks in the list first.")
    pks, scope = set(map(int, picked)), request.principal.agents
    response = _confirm(request, lambda: running(pks, scope), "Selected from the list", reverse("tasks"))
    if response.has_header("HX-Redirect"):
        response["HX-Trigger"] = "ticks-used"
    return response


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


@requires("operator")
@form_view
def workflow(request: Request) -> HttpResponse:
    view, scope = asked_task(request.GET, request.principal), request.principal.agents
    task = view.task
    chosen, back = f"The workflow of {task.agent} {task.id}", about("workflow", task.agent, task.id)
    pks = [view.pk]
    return _confirm(request, lambda: running(pks + delegates.of(pks, scope).running, scope), chosen, back, pks)


def _confirm(
    request: Request, find: Callable[[], Running], chosen: str, back: str, above: Collection[int] = ()
) -> HttpResponse:
    """`above` may have ended. What they delegated is named too, where it is unknown or out of reach."""
    form, scope = CancelForm(request, chosen), request.principal.agents
    if form.is_valid():
        targets: dict[int, Role] = dict.fromkeys(form.offer.groups.get("selected", ()), "selected")
        if targets:
            targets |= form.included("delegate")
            reason = form.cleaned_data["reason"]
            bulk = cancels.request_bulk_cancel(request.principal, targets, reason, form.offer.key, chosen).stored
            return end_dialog_at(request, reverse("bulk-cancel", args=[bulk.pk]))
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
    theirs = delegates.of({*pks, *above}, scope)
    working = running(theirs.running, scope)
    effects_total, effects = effects_so_far(pks, UNFOLDED)
    by_agent = count_by_agent(pks)
    context = {
        **form.showing({"selected": pks, "delegate": working.pks}),
        "chosen": chosen,
        "url": back,
        "now": clock.now(),
        "targets": listed(pks, scope, no_url=found.no_url),
        "in_flight": in_flight_among(pks),
        "by_agent": by_agent,
        "ended": len(set(map(int, filter(is_whole_number, request.GET.getlist("pick")))) - set(pks)),
        "outlived": spending.outlived([agent for agent, _ in by_agent]),
        "delegated": theirs,
        "delegates": listed(theirs.running, scope, theirs.depths, *working),
        "downstream": count_downstream(pks, scope),
        "effects": effects,
        "effects_total": effects_total,
    }
    return form_page(request, "cancel/confirm_many.html", form, **context)
