"""A task as a row: of the list on a page, and of its spreadsheet."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from decimal import ROUND_FLOOR, ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from dashboard import wording
from dashboard.links import about
from dashboard.views.downloads import time
from tasks.eventlog.aside import is_fault
from tasks.queries import aside
from tasks.queries.filters import FilterForm
from tasks.queries.nesting import Folded, Line
from tasks.queries.tasks import TaskView
from tasks.rules import workflows
from tasks.rules.calls import estimate, is_lower_bound
from tasks.rules.checks import DOUBT_CHECKS
from tasks.rules.lineage import SPREADING
from tasks.rules.spend import Parts, parts
from tasks.rules.units import SECOND, Money, Time, money_text, rfc3339

COLUMNS = (
    *("agent", "taskId", "contextId", "type", "state", "startedAt", "endedAt"),
    *("cancel", "requestedAt", "seconds", "currency", *Parts._fields),
    *("unpricedTokens", "artifacts", "warnings", "checks", "droppedEvents", "atLeast", "estimate"),
    "caller",
)
SETTLED = wording.Label("Settled", "neutral", "completed", "Nothing of this canceled task is open.")


class Place(NamedTuple):
    """Where a task stands in its workflow."""

    depth: int
    url: str  # of the workflow's page; empty if the row has no link to it
    tasks: int  # of the workflow that it began
    spend: wording.Total | None


class Row(NamedTuple):
    place: Place
    pk: int
    agent: str
    id: str
    title: str
    state: str
    outcome: str | None
    started_at: Time | None
    requested_at: Time | None
    marks: tuple[wording.Label, ...]  # its most serious warning and check
    more: int  # those beyond them
    spend: wording.Total
    burn: str
    caller: str | None
    doubt: str | None
    quiet_since: Time | None  # only with a doubt
    untracked: bool
    never_asked: bool


def warning_marks(view: TaskView) -> list[wording.Label]:
    return wording.most_serious_first(wording.warning_label(w) for w in view.warnings if w.level in SPREADING)


def check_marks(view: TaskView) -> list[wording.Label]:
    return wording.most_serious_first(wording.check_label(check.name, check.open) for check in view.checks)


def rows(lines: Iterable[Line], rates: Mapping[int, dict[str, Money]], given: dict[str, str]) -> Iterator[SafeString]:
    for line in lines:
        try:
            yield row(line.view, rates.get(line.view.pk, {}), _place(line))
        except Exception as error:
            if not is_fault(error):
                raise
            yield row(aside.stand_in(line.view, error), {}, Place(line.depth, "", 0, None))
        if line.folded:
            yield _folded(line.folded, given)


def _place(line: Line) -> Place:
    task, total = line.view.task, line.total
    url = about("workflow", task.agent, task.id) if total or (line.delegated and not line.depth) else ""
    if total is None:
        return Place(line.depth, url, 0, None)
    return Place(line.depth, url, total.members - total.messages, _workflow_spend(total))


def _workflow_spend(total: workflows.Total) -> wording.Total:
    rounding = ROUND_FLOOR if total.at_least else ROUND_HALF_UP
    figures = [wording.money(amount, currency, rounding) for currency, amount in sorted(total.spend.items())]
    lacking = {
        "a task's own total is a lower bound": total.lower_bound,
        "some tokens have no price": total.unpriced,
        f"{total.silent:,} reported no spend": total.silent,
        f"{total.hidden:,} outside your access": total.hidden,
        f"{total.unknown:,} never heard of": total.unknown,
    }
    figures += [wording.unpriced(total.unpriced)] if total.unpriced else []
    return wording.Total(" + ".join(figures), tuple(reason for reason, holds in lacking.items() if holds))


def _folded(folded: Folded, given: dict[str, str]) -> SafeString:
    head = folded.under
    query = urlencode(given | {"workflow": f"{quote(head.task.agent, safe='')}/{head.task.id}"})
    return render_to_string("overview/folded.html", {"pk": head.pk, "count": folded.tasks, "query": query})


def row(view: TaskView, rates: dict[str, Money], place: Place) -> SafeString:
    task, warnings, checks = view.task, warning_marks(view), check_marks(view)
    if task.doubt and not task.outcome:  # Its state says it.
        checks = check_marks(replace(view, checks=[c for c in view.checks if c.name not in DOUBT_CHECKS]))
    marks = (*warnings[:1], *([SETTLED] if view.settled else checks[:1]))
    more = len(warnings[1:]) + (0 if view.settled else len(checks[1:]))
    burn = " + ".join(wording.money(rate, currency) for currency, rate in rates.items())
    known = (task.caller, task.doubt, task.quiet_since if task.doubt else None, task.untracked_at is not None)
    identity = (place, view.pk, task.agent, task.id, task.title or task.type, task.state, task.outcome)
    figures = (task.first_at, task.requested_at, marks, more, wording.total(task), burn)
    return _html(Row(*identity, *figures, *known, task.never_asked))


@lru_cache(maxsize=1024)
def _html(row: Row) -> SafeString:
    """Most rows are as they were a moment ago, and rendering them is most of a list's cost."""
    return render_to_string("overview/row.html", {"row": row})


def table(pages: Iterable[list[TaskView]]) -> Iterator[list[Any]]:
    """A row for each task and currency. What is not known is empty, never zero."""
    for page in pages:
        yield from aside.shown(page, lambda views: list(_cells(views)))


def _cells(views: Iterable[TaskView]) -> Iterator[list[Any]]:
    for view in views:
        task = view.task
        start, end = task.requested_at, task.ended_at
        before = [task.agent, task.id, task.context_id, task.type, task.state, time(task.first_at), time(end)]
        before += [task.outcome, time(task.late_request_at if task.outcome == "too_late" else start)]
        seconds = None if start is None or end is None else Decimal(end - start) / SECOND
        after = [
            task.unpriced.total if task.unpriced else None,
            len(task.artifacts),
            " ".join(dict.fromkeys(warning.level for warning in view.warnings)),
            " ".join(check.name for check in view.checks),
            task.dropped,
            is_lower_bound(task),
        ]
        estimates = estimate(task).missing.money
        for currency in sorted({*task.ledgers, *estimates}) or [""]:
            ledger = task.ledgers.get(currency)
            amounts = parts(ledger, task.window) if ledger else [None] * len(Parts._fields)
            yield [
                *before,
                seconds,
                currency,
                *(a if a is None else Decimal(money_text(a)) for a in amounts),
                *after,
                Decimal(money_text(estimates[currency])) if currency in estimates else None,
                task.caller,
            ]


def filter_bar(filters: FilterForm, selects: Mapping[str, tuple[str, dict[str, str]]]) -> dict[str, Any]:
    """The context for a list's filters. `selects` has each one's label and options, to which its value is added."""
    given, shown = filters.given(), []
    for name, (label, options) in selects.items():
        value = given.get(name, "")
        shown.append((name, label, value, options if value in options or not value else {value: value, **options}))
    times = {name: rfc3339(filters.cleaned_data[name]) if name in given else "" for name in ("since", "until")}
    return {"selects": shown, **times}
