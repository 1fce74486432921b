"""Budgets on the spend or running time of workflows."""

from typing import Any

from ninja import Field, Query, Router, Schema

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.schemas import AboutTask, Body, Done, time_text
from tasks.queries import budgets as queries
from tasks.queries import paging
from tasks.queries.budget_preview import DAYS, MOST_LISTED, Stop, tallies
from tasks.rules.budgets import Terms
from tasks.rules.units import SECOND, Money, money_text
from tasks.services import budgets

router = Router(auth=Needs("admin", every_agent=True), tags=["Budgets"])

PAGE = 50


class NamedBudget(Body):
    name: str


class SeenBudget(NamedBudget):
    seen: str | None = Field(None, description="From the list or a preview. If the budget has changed since: 409.")


class NewBudget(SeenBudget):
    """A key that is left out stays as it is. Null clears it."""

    amount: str | float | None = None
    currency: str | None = None
    minutes: str | float | None = None
    agent: str | None = None
    type: str | None = None
    enforce: bool | None = Field(None, description="A new budget observes unless this is true.")


class ProposedBudget(NamedBudget):
    """A key that is left out is as in the stored budget of that name. An empty one is cleared."""

    name: str = "preview"
    amount: str | None = None
    currency: str | None = None
    minutes: str | None = None
    agent: str | None = None
    type: str | None = None


class BudgetTerms(Schema):
    name: str
    amount: str | None
    currency: str
    minutes: str | None
    agent: str | None = Field(description="Null is any.")
    type: str | None = Field(description="Null is any.")
    seen: str


class ListedBudget(BudgetTerms):
    enforced: bool
    changedBy: str
    changedAt: str
    observedBreaches: int
    enforcedBreaches: int


class Budgets(Schema):
    budgets: list[ListedBudget]


class BudgetSet(Done):
    enforced: bool
    notes: list[str] = Field(description="What looks like a mistake, such as a type that no task has.")


class PassedWorkflow(AboutTask):
    """Named by its first task."""

    limit: str = Field(description="`spend` or `time`, whichever was passed first.")
    passedAt: str
    atLeast: bool = Field(description="Some of its spend cannot be seen.")
    runningTasks: int


class WouldHaveStopped(PassedWorkflow):
    spentAfter: str | None


class BudgetPreview(BudgetTerms):
    days: int
    covered: int = Field(description="Workflows that it applies to, which began in those days or still run.")
    stopped: int
    spentAfter: str | None = Field(description="By all that it would have stopped, after they passed it.")
    atLeast: bool
    unseen: int = Field(description="Workflows with spend that is unreported, unpriced or in another currency.")
    workflows: list[WouldHaveStopped] = Field(description=f"The {MOST_LISTED} that spent the most afterwards.")
    cancelsNow: int = Field(description="Running workflows that it cancels at once when it is enforced.")
    running: list[WouldHaveStopped] = Field(description=f"Up to {MOST_LISTED} of those.")
    notes: list[str]


class BudgetBreach(PassedWorkflow):
    budget: str
    enforcedAt: str | None = Field(description="Null: it was only observed.")
    currency: str
    spent: str | None
    overshoot: str | None = Field(description="Spend beyond the amount. Null if there is none.")
    overshootSeconds: float | None
    cannotSee: list[str]
    couldNotStop: list[str]


class BudgetBreaches(Schema):
    breaches: list[BudgetBreach]
    next: str | None


@router.get("budgets", auth=Needs("viewer"), response={200: Budgets, **errors()})
def list_budgets(request: Request) -> dict[str, Any]:
    passed = tallies(request.principal.agents)
    return {
        "budgets": [
            _terms(budget.name, budget.terms, budgets.seen_of(budget))
            | {"enforced": budget.enforced, "changedBy": budget.by, "changedAt": time_text(budget.changed_at)}
            | dict(zip(("observedBreaches", "enforcedBreaches"), passed.get(budget.pk, (0, 0)), strict=True))
            for budget in queries.budgets(request.principal.agents)
        ]
    }


@router.get("budgets/breaches", auth=Needs("viewer"), response={200: BudgetBreaches, **errors()})
def list_breaches(request: Request, name: str = "", cursor: str | None = None) -> dict[str, Any]:
    """The workflows that passed a budget, or the one that `name` names. Newest first."""
    scope, following = request.principal.agents, request.GET.copy()
    rows = queries.breaches(scope)
    page, last = paging.page(rows.filter(budget=budgets.get(name, scope)) if name else rows, cursor, PAGE, paging.BY_ID)
    following["cursor"] = last or ""
    return {
        "breaches": [_breach(outcome) for outcome in queries.outcomes(page, scope)],
        "next": last and request.build_absolute_uri(f"?{following.urlencode()}"),
    }


@router.get("budgets/preview", response={200: BudgetPreview, **errors()})
def preview_budget(request: Request, given: Query[ProposedBudget]) -> dict[str, Any]:
    """What a budget would have done. Nothing is stored."""
    fields = {field: text for field in budgets.FIELDS if (text := getattr(given, field)) is not None}
    proposal = budgets.preview(request.principal, given.name, fields)
    past = proposal.past
    return _terms(proposal.name, proposal.terms, proposal.seen) | {
        "days": DAYS,
        "covered": past.covered,
        "stopped": past.stopped,
        "spentAfter": _money(past.spent_after),
        "atLeast": past.lower_bound,
        "unseen": past.unseen,
        "workflows": [_stop(stop) for stop in past.stops],
        "cancelsNow": past.cancels_now,
        "running": [_stop(stop) for stop in past.running],
        "notes": proposal.notes,
    }


@router.post("budgets", response={200: BudgetSet, **errors()})
def set_budget(request: Request, given: NewBudget) -> BudgetSet:
    """Adds a budget, or changes the one of that name."""
    sent = given.model_dump(include=set(budgets.FIELDS), exclude_unset=True)
    fields = {field: "" if value is None else str(value) for field, value in sent.items()}
    budget, changed = budgets.save(request.principal, given.name, fields, given.enforce, given.seen)
    return BudgetSet(repeat=not changed, enforced=budget.enforced, notes=budgets.notes(budget.terms))


@router.post("budgets/remove", response={200: Done, **errors()})
def remove_budget(request: Request, given: SeenBudget) -> Done:
    """`repeat` is true whenever there was no such budget."""
    return Done(repeat=not budgets.remove(request.principal, given.name, given.seen))


def _terms(name: str, terms: Terms, seen: str) -> dict[str, Any]:
    return {"name": name, "seen": seen} | {field: text or None for field, text in budgets.entered(terms).items()}


def _money(amount: Money | None) -> str | None:
    return None if amount is None else money_text(amount)


def _stop(stop: Stop) -> dict[str, Any]:
    return {
        "agent": stop.task.agent,
        "taskId": stop.task.id,
        "limit": stop.passing.limit,
        "passedAt": time_text(stop.passing.at),
        "atLeast": stop.lower_bound,
        "runningTasks": stop.running,
        "spentAfter": _money(stop.spent_after),
    }


def _breach(outcome: queries.Outcome) -> dict[str, Any]:
    breach = outcome.breach
    return {
        "budget": breach.name,
        "agent": breach.task.agent.name,
        "taskId": breach.task.a2a_id,
        "limit": breach.limit,
        "passedAt": time_text(breach.passed_at),
        "enforcedAt": time_text(breach.enforced_at),
        "currency": breach.currency,
        "spent": _money(outcome.spent),
        "overshoot": _money(outcome.over),
        "overshootSeconds": outcome.over_time and outcome.over_time / SECOND,
        "atLeast": outcome.lower_bound,
        "runningTasks": outcome.running,
        "cannotSee": outcome.cannot_see,
        "couldNotStop": outcome.could_not_stop,
    }
