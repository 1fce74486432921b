"""The review queue, and the dialogs that record one decision or many."""

from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from dashboard import wording
from dashboard.access import Request, requires
from dashboard.forms import ReasonForm
from dashboard.links import about
from dashboard.live import LiveView
from dashboard.responses import (
    asked_task,
    end_dialog,
    end_task_dialog,
    form_view,
    is_whole_number,
    posted,
    task_dialog,
    whole_number,
)
from dashboard.views import downloads
from tasks.derived import freshness
from tasks.queries import policies, report, reviews, safety
from tasks.queries.decisions import KINDS, choices, question, seen
from tasks.queries.tasks import TaskView
from tasks.rules import policy
from tasks.rules.access import Principal
from tasks.rules.checks import Failed
from tasks.rules.refusals import Refused
from tasks.rules.review import ACKNOWLEDGE, NEEDS_ITS_OWN_DECISION, OPEN, REVIEW, VERDICTS
from tasks.services import decisions
from tasks.services.validation import checked_reason

TAKE_BACK = "none"  # A required radio button cannot have an empty value.
GROUPS, IN_EACH, IN_ONE = 15, 8, 100


class DecisionForm(ReasonForm):
    value = forms.ChoiceField(label="Decision", widget=forms.RadioSelect)
    seen = forms.CharField(widget=forms.HiddenInput)
    field_order = ["value", "reason"]

    def offer(self, choices: dict[str, str]) -> None:
        self.fields["value"].choices = [(value or TAKE_BACK, text) for value, text in choices.items()]  # type: ignore[attr-defined]
        if len(choices) == 1:
            self.initial["value"] = next(iter(choices)) or TAKE_BACK

    def clean_value(self) -> str:
        return "" if self.cleaned_data["value"] == TAKE_BACK else self.cleaned_data["value"]


@requires("operator")
@form_view
def decide(request: Request) -> HttpResponse:
    view = asked_task(request.GET, request.principal)
    kind, subject = request.GET.get("kind", ""), request.GET.get("subject", "")
    task, asked = view.task, question(view, kind, subject)
    form = DecisionForm(posted(request), initial={"seen": asked.seen})
    offered = {value: text for value, text in choices(view, kind).items() if form.is_bound or value != asked.value}
    form.offer({value: text + _billable_then(view, kind, subject, value) for value, text in offered.items()})
    if form.is_valid():
        changed = decisions.decide(request.principal, task.agent, task.id, kind, subject, **form.cleaned_data)
        return end_task_dialog(request, task, changed)
    return task_dialog(
        request, "settle/decide.html", task, form, title=KINDS[kind].title, asked=asked, standing=asked.current
    )


def _billable_then(view: TaskView, kind: str, subject: str, value: str) -> str:
    """Spend belongs to the task and not to one artifact, so only the figure tells what a policy would change."""
    if kind not in (policy.TASK_POLICY, policy.ARTIFACT_POLICY) or not view.task.ledgers:
        return ""
    then = TaskView(view.pk, policy.supposing(view.task, kind, subject, value))
    if not policy.is_decided(then.task):
        return " What is billable would be undecided."
    now, after = (
        " + ".join(wording.money(billed[currency], currency) for currency in sorted(view.task.ledgers))
        for billed in (report.billable([each])[view.pk] for each in (view, then))
    )
    if not policy.is_decided(view.task):
        return f" Billable: {after}."
    return f" Billable: still {after}." if now == after else f" Billable: {after} instead of {now}."


def _load(params: QueryDict, principal: Principal) -> dict[str, Any]:
    if "task" in params:
        view, skip = asked_task(params, principal), whole_number(params, "before") or 0
        group, more = reviews.group(view.pk, principal.agents, skip, IN_ONE)
        after = about("review", view.task.agent, view.task.id, before=skip + IN_ONE) if more else None
        return {"groups": [_shown(group, principal, everything=True)], "next": after, "one": view.task}
    groups, cursor = reviews.queue(principal.agents, params.get("before"), GROUPS, IN_EACH, without="no_policy")
    return {
        "undecided": None if params.get("before") else policies.undecided(principal.agents, GROUPS),
        "groups": [_shown(group, principal) for group in groups],
        "next": cursor and f"{reverse('review')}?before={cursor}",
    }


def _shown(group: reviews.Group, principal: Principal, everything: bool = False) -> dict[str, Any]:
    view = group.view
    checks = (
        [(check, _check_checkbox_value(view, check)) for check in view.checks if everything or _is_queued(check)]
        if view
        else []
    )
    # An open warning is an answer in itself. A closed one is not: the task may be unsafe for another reason.
    closed = [other.pk for other, warning in group.dependents if warning.standing not in OPEN]
    answers = safety.answers(closed, principal.agents, freshness.for_safety_page)
    dependents = [
        (other.task, warning, _checkbox_value(other, REVIEW, warning.subject), answers.get(other.pk))
        for other, warning in group.dependents
    ]
    more = 0 if everything else group.open_dependents - len(dependents)
    return {**group._asdict(), "checks": checks, "dependents": dependents, "more": more}


def _is_queued(check: Failed) -> bool:
    """Missing policies are listed by type instead."""
    return check.open and check.name != "no_policy"


def _check_checkbox_value(view: TaskView, check: Failed) -> str | None:
    return (
        _checkbox_value(view, ACKNOWLEDGE, check.name)
        if check.open and check.name not in NEEDS_ITS_OWN_DECISION
        else None
    )


def _checkbox_value(view: TaskView, kind: str, subject: str) -> str | None:
    """The value of a row's checkbox. None if it changed between two queries and can no longer be decided."""
    return (shown := seen(view, kind, subject)) and f"{view.pk} {kind} {subject} {shown}"


LIVE = LiveView("review", _load, ["settle/queue.html"])


@requires("operator")
@require_POST
def decide_ticked(request: Request) -> HttpResponse:
    value = request.POST.get("value", "")
    if not (answers := [_answer(checkbox, value) for checkbox in request.POST.getlist("item")]):
        raise Refused("Tick at least one warning or check.")
    # The service lets a verdict go without a reason, for scripts. A person always gives one.
    if not decisions.decide_many(request.principal, answers, checked_reason(request.POST.get("reason", ""))):
        raise Refused("That is how they stand already.")
    response = end_dialog(request, reverse("review"))
    response["HX-Trigger"] = "ticks-used"
    return response


def _answer(checkbox: str, value: str) -> decisions.Answer:
    pk, kind, subject, shown = (*checkbox.split(" "), "", "", "")[:4]
    if not (is_whole_number(pk) and kind in (REVIEW, ACKNOWLEDGE) and value):
        raise Refused("The form could not be read. Reload the page.")
    if (kind == ACKNOWLEDGE) != (value == "acknowledged"):
        raise Refused("Checks are acknowledged, and dependents get a verdict. Tick one kind at a time.")
    return decisions.Answer(int(pk), kind, subject, shown, value)


@requires("operator")
@form_view
def decide_all(request: Request) -> HttpResponse:
    view, scope = asked_task(request.GET, request.principal), request.principal.agents
    task, waiting = view.task, reviews.waiting(view.pk, scope)
    if not (count := len(waiting.dependents)):
        raise Refused("No dependent of this task is open.")
    form, url = DecisionForm(posted(request), initial={"seen": waiting.seen}), about("review", task.agent, task.id)
    form.offer({verdict: KINDS[REVIEW].choices[verdict] for verdict in VERDICTS})
    if form.is_valid():
        given = form.cleaned_data
        decisions.review_all(request.principal, task.agent, task.id, given["value"], given["reason"], given["seen"])
        return end_dialog(request, url)
    listed = reviews.dependents(view.pk, [dependent.pk for dependent in waiting.dependents[:IN_ONE]], scope)
    context = {"title": f"Review all {count:,} open dependents", "dependents": listed, "more": count - len(listed)}
    return task_dialog(request, "settle/decide_all.html", task, form, url=url, **context)


def _rows(params: QueryDict, principal: Principal) -> downloads.Rows:
    """Each open check and warning, after the task that it comes from."""
    freshness.for_answer()
    for group in reviews.every(principal.agents):
        source = (group.ref.agent, group.ref.id)
        for check in group.view.checks if group.view else ():
            if check.open:
                yield (*source, "check", *source, check.name, "open", None, None, check.evidence)
        for view, warning in group.dependents:
            dependent = (view.task.agent, view.task.id)
            facts = (warning.level, warning.standing, warning.depth, warning.partial)
            yield (*source, "warning", *dependent, *facts, None)


COLUMNS = ("sourceAgent", "sourceTaskId", "kind", "agent", "taskId", "name", "standing", "depth", "partial", "evidence")
urlpatterns = [
    path("review", LIVE.as_view("settle/review.html"), name="review"),
    path("review/decide", decide_ticked, name="review-ticked"),
    path("review/all", decide_all, name="review-all"),
    path("decide", decide, name="decide"),
    *downloads.routes("review", COLUMNS, _rows),
]
