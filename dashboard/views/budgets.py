"""Budgets: what each did, a preview before one is saved or enforced, and the panel on a task's or workflow's page."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST, require_safe

from dashboard import wording
from dashboard.access import Request, requires
from dashboard.forms import RemoveForm
from dashboard.live import LiveView
from dashboard.responses import end_dialog_at, errors_on, form_dialog, form_page, form_view, posted
from tasks.models.budgets import Breach, BreachTask, Handled
from tasks.queries import agents, budget_preview, graph, paging, workflows
from tasks.queries import budgets as queries
from tasks.queries.tasks import TaskView
from tasks.queries.visibility import can_see
from tasks.rules.access import Principal, Scope
from tasks.rules.budgets import Terms
from tasks.rules.refusals import Refused
from tasks.services import budgets

LATEST, PAGE = 5, 25  # breaches under each budget, and on one budget's own page
MOST_WORKFLOWS = 5  # of those that one task works for


def _field(label: str, help_text: str = "", **attributes: str) -> forms.CharField:
    widget = forms.TextInput({"autocomplete": "off", **attributes})
    return forms.CharField(label=label, help_text=help_text, required=False, widget=widget)


class BudgetForm(forms.Form):
    """The service reads each field, so that the page refuses what the command and the API do."""

    seen = forms.CharField(widget=forms.HiddenInput, required=False)  # of the budget that is edited; empty if it is new
    name = forms.CharField(max_length=budgets.LONGEST_NAME, help_text="Its cancels and alerts carry this name.")
    amount = _field("Most spend", "Of one workflow: its first task and all that it delegated.", inputmode="decimal")
    currency = _field("Currency")
    minutes = _field("Most minutes", "Give a spend, a running time, or both.", inputmode="decimal")
    agent = _field("Agent", "Of the workflow's first task. Empty is any.", list="agents")
    type = _field("Task type", "Of the workflow's first task. Empty is any.", list="types")

    def __init__(self, data: QueryDict | None = None, initial: dict[str, str] | None = None) -> None:
        super().__init__(data, initial=initial)
        self.editing = bool(self["seen"].value())
        if self.editing:
            self.fields["name"].widget = forms.HiddenInput()

    def clean(self) -> None:
        if not self.editing and budgets.find(self.cleaned_data.get("name", "")):
            self.add_error("name", "A budget has that name already. Edit it, or choose another name.")
        for field in budgets.FIELDS:
            try:
                budgets.read_field(field, self.cleaned_data.get(field, ""))
            except Refused as error:
                text = str(error).removeprefix(f"{field}: ")
                self.add_error(field, text[0].upper() + text[1:] + ("" if text[-1] in ".?" else "."))

    @property
    def given(self) -> dict[str, str]:
        return {field: self.cleaned_data[field] for field in budgets.FIELDS}


def _limits(terms: Terms) -> str:
    spend = [] if terms.amount is None else [wording.money(terms.amount, terms.currency)]
    return " or ".join(spend + ([] if terms.duration is None else [budgets.limits_text(terms._replace(amount=None))]))


def _outcomes(found: list[Breach], scope: Scope, read: queries.Workflows | None = None) -> list[dict[str, Any]]:
    firsts = graph.folded({breach.task_id for breach in found})
    return [
        outcome._asdict() | {"task": firsts[outcome.breach.task_id], "limits": _limits(outcome.breach.terms)}
        for outcome in queries.outcomes(found, scope, read)
    ]


def _load(params: QueryDict, principal: Principal) -> dict[str, Any]:
    scope, only = principal.agents, params.get("name", "")
    passed, cards = budget_preview.tallies(scope), []
    for budget in [budgets.get(only, scope)] if only else queries.budgets(scope):
        rows = queries.breaches(scope).filter(budget=budget)
        page, older = paging.page(rows, params.get("cursor") if only else None, PAGE if only else LATEST, paging.BY_ID)
        observed, enforced = passed.get(budget.pk, (0, 0))
        counts = {"observed": observed, "enforced": enforced, "older": older}
        cards.append({"budget": budget, "limits": _limits(budget.terms), "outcomes": _outcomes(page, scope), **counts})
    return {"cards": cards, "only": only, "watch": set()}


BUDGETS = LiveView("budgets", _load, ["budgets/list.html"])


def panel(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    """The context of budgets/panel.html, for any task of a workflow."""
    if not queries.in_use():
        return {}
    scope, read = principal.agents, queries.Workflows(principal.agents)
    found = list(queries.breaches_touching(view.pk, scope)[:PAGE]) if Breach.objects.exists() else []
    passed, standings = {(breach.task_id, breach.budget_id) for breach in found}, []
    if queries.budgets(scope):
        roots = workflows.roots_of([view.pk])[view.pk][:MOST_WORKFLOWS]
        for root, first in graph.folded(roots).items():
            for standing in queries.standings(root, scope, read) if can_see(scope, first.agent) else ():
                if (root, standing.budget.pk) not in passed:
                    standings.append(standing._asdict() | {"task": first, "own": root == view.pk})
    asked = BreachTask.objects.filter(task=view.pk, handled=Handled.REQUESTED, breach__among=[b.pk for b in found])
    return {
        "budget_standings": standings,
        "budget_outcomes": [row | {"own": row["breach"].task_id == view.pk} for row in _outcomes(found, scope, read)],
        "budget_cancel": asked.select_related("breach").order_by("at").first() if found else None,
    }


@requires("admin", every_agent=True)
@require_safe
def edit_budget(request: Request) -> HttpResponse:
    if "amount" in request.GET:  # Back from the preview.
        initial = request.GET.dict()
    elif name := request.GET.get("name"):
        budget = budgets.get(name)
        initial = {"name": budget.name, "seen": budgets.seen_of(budget), **budgets.entered(budget.terms)}
    else:
        initial = budgets.entered(Terms())
    return _form(request, BudgetForm(initial=initial))


@requires("admin", every_agent=True)
@require_safe
def preview_budget(request: Request) -> HttpResponse:
    form = BudgetForm(request.GET)
    if form.is_valid():
        with errors_on(form):
            proposal = budgets.preview(request.principal, form.cleaned_data["name"], form.given)
            enforced = bool(proposal.stored and proposal.stored.enforced)
            return render(request, "budgets/preview.html", {"form": form, "enforced": enforced, **_shown(proposal)})
    return _form(request, form)


@requires("admin", every_agent=True)
@require_POST
def set_budget(request: Request) -> HttpResponse:
    form = BudgetForm(request.POST)
    if form.is_valid():
        with errors_on(form):
            seen = form.cleaned_data["seen"] or budgets.seen_of(None)
            budget, _ = budgets.save(request.principal, form.cleaned_data["name"], form.given, seen=seen)
            mode = "It is enforced." if budget.enforced else "It observes, and cancels nothing until you enforce it."
            messages.success(request, f"Saved the budget “{budget.name}”. {mode}")
            return redirect("budgets")
    return _form(request, form)


@requires("admin", every_agent=True)
@form_view
def enforce_budget(request: Request) -> HttpResponse:
    name, form = budgets.get(request.GET.get("name", "")).name, RemoveForm(posted(request))
    if form.is_valid():
        budgets.set_enforced(request.principal, name, True, form.cleaned_data["seen"])
        return end_dialog_at(request, reverse("budgets"))
    proposal = budgets.preview(request.principal, name, {})
    form.initial = {"seen": proposal.seen}
    return form_page(request, "budgets/enforce.html", form, url=reverse("budgets"), **_shown(proposal))


@requires("admin", every_agent=True)
@form_view
def observe_budget(request: Request) -> HttpResponse:
    budget = budgets.get(request.GET.get("name", ""))
    form = RemoveForm(posted(request), initial={"seen": budgets.seen_of(budget)})
    if form.is_valid():
        budgets.set_enforced(request.principal, budget.name, False, form.cleaned_data["seen"])
        return end_dialog_at(request, reverse("budgets"))
    text = "It will go on recording the workflows that pass it, and cancel none. Cancels that it has requested stand."
    return form_dialog(request, form, f"Stop enforcing “{budget.name}”?", "Only observe", reverse("budgets"), text)


@requires("admin", every_agent=True)
@form_view
def remove_budget(request: Request) -> HttpResponse:
    budget = budgets.get(request.GET.get("name", ""))
    form = RemoveForm(posted(request), initial={"seen": budgets.seen_of(budget)})
    if form.is_valid():
        budgets.remove(request.principal, budget.name, form.cleaned_data["seen"])
        return end_dialog_at(request, reverse("budgets"))
    text = (
        f"It will no longer {'cancel' if budget.enforced else 'record'} workflows that pass {_limits(budget.terms)}. "
        "What it did stays on the pages of those workflows, and cancels that it has requested stand."
    )
    return form_dialog(request, form, f"Remove “{budget.name}”?", "Remove budget", reverse("budgets"), text)


def _form(request: Request, form: BudgetForm) -> HttpResponse:
    return form_page(request, "budgets/form.html", form, agents=agents.names(None, 1_000), types=budget_preview.types())


def _shown(proposal: budgets.Proposal) -> dict[str, Any]:
    return proposal._asdict() | {"limits": _limits(proposal.terms), "days": budget_preview.DAYS}


urlpatterns = [
    path("budgets", BUDGETS.as_view("budgets/page.html"), name="budgets"),
    path("budgets/edit", edit_budget, name="edit_budget"),
    path("budgets/preview", preview_budget, name="preview_budget"),
    path("budgets/set", set_budget, name="set_budget"),
    path("budgets/enforce", enforce_budget, name="enforce_budget"),
    path("budgets/observe", observe_budget, name="observe_budget"),
    path("budgets/remove", remove_budget, name="remove_budget"),
]
