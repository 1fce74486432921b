"""The review queue, and its bulk actions."""

from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from dashboard.access import Request, requires
from dashboard.forms.reason import ReasonForm
from dashboard.links import about
from dashboard.live import LiveView
from dashboard.responses import asked_task, finished, form_view, problem, whole_number
from dashboard.views import downloads
from dashboard.views.settle.words import QUESTIONS
from tasks.derived import derive, freshness
from tasks.queries import safety
from tasks.queries.tasks import TaskView
from tasks.rules import refusals
from tasks.rules.access import Principal
from tasks.rules.checks import Failed
from tasks.rules.review import ACKNOWLEDGE, NEEDS_ITS_OWN_DECISION, OPEN, REVIEW, VERDICTS
from tasks.services import decisions, reviews
from tasks.wire.text import clean

GROUPS, IN_EACH, IN_ONE = 15, 8, 100


def _load(params: QueryDict, principal: Principal) -> dict[str, Any]:
    before = whole_number(params, "before")
    if "task" in params:
        view, skip = asked_task(params, principal), before or 0
        group, more = reviews.group(view.pk, principal.agents, skip, IN_ONE)
        after = about("review", view.task.agent, view.task.id, before=skip + IN_ONE) if more else None
        return {"groups": [_shown(group, principal, everything=True)], "next": after, "one": view.task}
    groups, cursor = reviews.queue(principal.agents, before, GROUPS, IN_EACH)
    return {
        "groups": [_shown(group, principal) for group in groups],
        "next": cursor and f"{reverse('review')}?before={cursor}",
    }


def _shown(group: reviews.Group, principal: Principal, everything: bool = False) -> dict[str, Any]:
    view = group.view
    checks = [(check, _check_tick(view, check)) for check in view.checks if check.open or everything] if view else []
    # An open warning is an answer in itself. A closed one is not: the task may be unsafe for another reason.
    closed = [other.pk for other, warning in group.dependents if warning.standing not in OPEN]
    answers = safety.answers(closed, principal.agents, freshness.for_safety_page)
    dependents = [
        (other.task, warning, _tick(other, REVIEW, warning.subject), answers.get(other.pk))
        for other, warning in group.dependents
    ]
    more = 0 if everything else group.open_dependents - len(dependents)
    return {**group._asdict(), "checks": checks, "dependents": dependents, "more": more}


def _check_tick(view: TaskView, check: Failed) -> str | None:
    return _tick(view, ACKNOWLEDGE, check.name) if check.open and check.name not in NEEDS_ITS_OWN_DECISION else None


def _tick(view: TaskView, kind: str, subject: str) -> str | None:
    try:
        return f"{view.pk} {kind} {subject} {decisions.question(view, kind, subject).seen}"
    except refusals.Refused:  # It changed between two queries.
        return None


LIVE = LiveView("review", _load, ["settle/queue.html"])


@requires("viewer")
@require_safe
def page(request: Request) -> HttpResponse:
    return render(request, "settle/review.html", LIVE.open(request))


@requires("operator")
@require_POST
def decide_ticked(request: Request) -> HttpResponse:
    value = request.POST.get("value", "")
    try:
        answers = [_answer(tick, value) for tick in request.POST.getlist("item")]
        if not answers:
            raise refusals.Refused("Tick at least one warning or check.")
        decisions.answer(request.principal, answers, clean(request.POST.get("reason", ""))[:1000])
    except refusals.Refused as error:
        return problem(request, 409, "Nothing was changed", str(error))
    response = finished(request, reverse("review"))
    response["HX-Trigger"] = "decided"
    return response


def _answer(tick: str, value: str) -> decisions.Answer:
    pk, kind, subject, seen = (*tick.split(" "), "", "", "")[:4]
    if not (pk.isascii() and pk.isdigit() and len(pk) <= 18 and kind in (REVIEW, ACKNOWLEDGE) and value):
        raise refusals.Refused("The form could not be read. Reload the page.")
    if (kind == ACKNOWLEDGE) != (value == "acknowledged"):
        raise refusals.Refused("Checks are acknowledged, and dependents get a verdict. Tick one kind at a time.")
    return decisions.Answer(int(pk), kind, subject, seen, value)


class AllForm(ReasonForm):
    value = forms.ChoiceField(
        label="Decision", widget=forms.RadioSelect, choices=[(v, QUESTIONS[REVIEW][1][v]) for v in VERDICTS]
    )
    seen = forms.CharField(widget=forms.HiddenInput)
    field_order = ["value", "reason"]


@requires("operator")
@form_view
def decide_all(request: Request) -> HttpResponse:
    derive.catch_up(timeout=1)
    view = asked_task(request.GET, request.principal)
    url = about("review", view.task.agent, view.task.id)
    waiting = reviews.waiting(view.pk, request.principal.agents)
    count = len(waiting.dependents)
    form = AllForm(request.POST if request.method == "POST" else None, initial={"seen": waiting.seen})
    if not count:
        return problem(request, 409, "Nothing was changed", "No dependent of this task is open.")
    if form.is_valid():
        given = form.cleaned_data
        try:
            reviews.review_all(request.principal, view.pk, given["seen"], given["value"], given["reason"])
        except refusals.Refused as error:
            return problem(request, 409, "Not all were decided", str(error))
        return finished(request, url)
    context = {"task": view.task, "url": url, "title": f"Review all {count:,} open dependents", "form": form}
    listed = reviews.nearest(waiting, request.principal.agents, IN_ONE)
    context |= {"dependents": listed, "more": count - len(listed)}
    return render(request, "settle/decide_all.html", context, status=400 if form.is_bound else 200)


def _rows(params: QueryDict, principal: Principal) -> downloads.Rows:
    """Each open check and warning, after the task that it comes from."""
    derive.catch_up()
    for group in reviews.every(principal.agents):
        source = (group.ref.agent, group.ref.id)
        for check in group.view.checks if group.view else ():
            if check.open:
                yield (*source, "check", *source, check.name, "open", None, None, check.evidence)
        for view, warning in group.dependents:
            dependent = (view.task.agent, view.task.id)
            yield (
                *source,
                "warning",
                *dependent,
                warning.level,
                warning.standing,
                warning.depth,
                warning.partial,
                None,
            )


COLUMNS = ("sourceAgent", "sourceTaskId", "kind", "agent", "taskId", "name", "standing", "depth", "partial", "evidence")
DOWNLOADS = downloads.routes("review", COLUMNS, _rows)
