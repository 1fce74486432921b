"""Where the money went: all spend of a period, over time and by agent, type, model, workflow or task."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from django import forms
from django.db.models import BigIntegerField, Case, F, FloatField, Min, OuterRef, QuerySet, Subquery, Sum, When
from django.db.models.functions import Coalesce

from tasks.clock import now
from tasks.models.agents import Agent
from tasks.models.derived import ChargeRow
from tasks.models.log import TaskRow
from tasks.models.spend import HourRow, SpendSum
from tasks.models.workflows import MemberRow
from tasks.queries import burn, spending
from tasks.queries.filters import Choice, FilterForm, Moment, Text
from tasks.queries.spending import Selection, Table, decode_tally
from tasks.queries.visibility import visible_to
from tasks.rules.access import Scope
from tasks.rules.periods import DAY, HOUR, LENGTHS, WEEK, floor
from tasks.rules.tally import Tally
from tasks.rules.units import Money, Time, money_text, rfc3339

GROUPINGS = ("agent", "type", "model", "workflow", "task")
STEPS = {"24h": (HOUR, 24), "7d": (DAY, 7), "30d": (DAY, 30), "13w": (WEEK, 13)}
COLUMNS = (
    *("name", "agent", "taskId", "currency", "total", "estimate"),
    *("atLeast", "unpricedTokens", "estimateUnpricedTokens", "unreportedTasks"),
)
_MOST_STEPS = 60
_AT_ONCE = 500
_HALF = 10**9


class BreakdownForm(FilterForm):
    range = Choice((*STEPS, "all"), help_text="30d unless given.")
    since = Moment(help_text="With `until`, in place of `range`. A whole hour.")
    until = Moment(help_text="Not included.")
    by = Choice(GROUPINGS, help_text="agent unless given.")
    agent = Text()
    type = Text()
    model = Text()
    no_model = Choice(("true",), help_text="Only spend that names no model.")
    currency = Text(help_text="The one to rank by. The most used unless given.")

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if self.cleaned_data.get("model") and self.cleaned_data.get("no_model"):
            raise forms.ValidationError("model: give a model or no_model, not both")
        if self.errors or (since is None and until is None):
            return
        if since is None or until is None or self.cleaned_data["range"]:
            raise forms.ValidationError("since: give a range, or both since and until")
        if since % HOUR or until % HOUR:
            raise forms.ValidationError(f"{'since' if since % HOUR else 'until'}: it must be a whole hour in UTC")
        if until <= since:
            raise forms.ValidationError("until: it must be after since")


class Group(NamedTuple):
    name: str  # empty for spend that names no model
    tally: Tally
    task: tuple[str, str] | None = None  # the agent and id of the task, or of a workflow's first task


class Future(NamedTuple):
    """Charges that are dated after now, whatever the period."""

    charges: int
    money: dict[str, Money]
    first: Time | None


class Breakdown:
    """The sums are read at once. Workflows and tasks are read as they are asked for."""

    def __init__(self, form: BreakdownForm, scope: Scope) -> None:
        given = form.cleaned_data
        self.by: str = given["by"] or "agent"
        self.model: str | None = "" if given["no_model"] else given["model"] or None
        self.selection = Selection(scope, 0, 0, given["agent"], given["type"])
        since, until, length, step = self._period(given)
        self.selection = self.selection._replace(since=since, until=until)
        self.steps = [
            (self.selection._replace(since=at, until=min(until, at + step)), Tally())
            for at in range(since, until, step)
        ]
        self.total, self.types = Tally(), set[str]()
        self._named: dict[str, Tally] = defaultdict(Tally)
        agents = dict(Agent.objects.values_list("pk", "name"))
        sums = self._in_period(SpendSum).filter(length=length)
        for start, agent, task_type, model, text in sums.values_list("start", "agent_id", "type", "model", "tally"):
            figures, names = decode_tally(text), {"agent": agents.get(agent), "type": task_type, "model": model}
            self.steps[(start - since) // step][1].add(figures)
            self._named[names.get(self.by) or ""].add(figures)
            self.types.add(task_type)
        for figures in self._named.values():
            self.total.add(figures)
        self.currencies = sorted(
            self.total.currencies, key=lambda name: -self.total.money.get(name, {}).get("tasks", 0)
        )
        self.currency = given["currency"] if given["currency"] in self.currencies else (*self.currencies, "USD")[0]

    def top(self, most: int) -> tuple[list[Group], Tally]:
        """The largest groups, and the sum of all others."""
        groups, rest = list(self.groups(most)), Tally()
        rest.add(self.total)
        for group in groups:
            rest.add(group.tally, -1)
        return groups, rest

    def groups(self, most: int | None = None) -> Iterator[Group]:
        """Largest first, in the one currency. Each charge is in exactly one."""
        if self.by in ("workflow", "task"):
            return self._of_tasks(most)
        named = sorted(self._named.items(), key=lambda item: (-(item[1].amount(self.currency, "total") or 0), item[0]))
        return (Group(*item) for item in named[:most])

    def future(self) -> Future:
        charges = self._of_model(spending.chosen(ChargeRow, self.selection, through="task__"))
        rows = charges.filter(at__gt=now() + burn.AHEAD).values_list("currency").order_by("currency")
        sums = {"high": Sum(F("amount") / _HALF), "low": Sum(F("amount") % _HALF), "count": Sum(1), "first": Min("at")}
        found = list(rows.annotate(**sums))
        money = {currency: int(high) * _HALF + int(low) for currency, high, low, *_ in found if high is not None}
        return Future(sum(row[3] for row in found), money, min((row[4] for row in found), default=None))

    def _period(self, given: dict[str, Any]) -> tuple[Time, Time, int, int]:
        """Its edges, the length of the sums to read, and that of a step."""
        since, until = given["since"], given["until"]
        if given["range"] == "all":
            starts = self._of_model(spending.chosen(SpendSum, self.selection)).filter(length=WEEK)
            weeks = starts.order_by("start").values_list("start", flat=True)
            first, last = weeks.first(), weeks.last()
            if first is None or last is None:
                first = last = floor(now(), WEEK)
            since, until = first, last + WEEK
        elif since is None:
            length, count = STEPS[given["range"] or "30d"]
            until = floor(now(), length) + length
            return until - count * length, until, length, length
        fitting = [length for length in LENGTHS if floor(since, length) == since and floor(until, length) == until]
        length = next((each for each in fitting if until - since <= _MOST_STEPS * each), fitting[-1])
        return since, until, length, -(-(until - since) // (_MOST_STEPS * length)) * length

    def _of_model(self, rows: QuerySet[Table]) -> QuerySet[Table]:
        return rows if self.model is None else rows.filter(model=self.model)

    def _in_period(self, table: type[Table]) -> QuerySet[Table]:
        rows = self._of_model(spending.chosen(table, self.selection))
        return rows.filter(start__gte=self.selection.since, start__lt=self.selection.until)

    def _of_tasks(self, most: int | None) -> Iterator[Group]:
        rows = self._in_period(HourRow).annotate(under=self._first_task() if self.by == "workflow" else F("task_id"))
        size = Sum(Case(When(currency=self.currency, then="size"), default=0.0, output_field=FloatField()))
        ranked = rows.values_list("under").annotate(spent=size).order_by("-spent", "under")[:most]
        pks = iter([pk for pk, _ in ranked])
        while some := list(islice(pks, _AT_ONCE)):
            yield from self._groups_of(rows, some)

    def _groups_of(self, rows: QuerySet[Any], pks: Sequence[int]) -> Iterator[Group]:
        tasks = {*pks}
        if self.by == "workflow":
            tasks.update(MemberRow.objects.filter(root__among=pks).values_list("task_id", flat=True))
        sums: dict[int, Tally] = {pk: Tally() for pk in pks}
        for pk, text in rows.filter(task__among=tasks).values_list("under", "tally").iterator():
            if pk in sums:
                sums[pk].add(decode_tally(text))
        names = {
            pk: name for pk, *name in TaskRow.objects.filter(pk__among=pks).values_list("pk", "agent__name", "a2a_id")
        }
        for pk, figures in sums.items():
            agent, task_id = names[pk]
            yield Group(f"{agent}/{task_id}", figures, (agent, task_id))

    def _first_task(self) -> Any:
        """A task in two workflows counts under the one that we saw first, among those that the reader may see."""
        rows = visible_to(self.selection.scope, MemberRow.objects.filter(task=OuterRef("task_id")), "root__agent")
        first = Subquery(rows.order_by("root_id").values("root_id")[:1])
        return Coalesce(first, "task_id", output_field=BigIntegerField())


def document(figures: Tally) -> dict[str, Any]:
    def amounts(by_currency: dict[str, dict[str, int]], name: str) -> list[dict[str, str]]:
        return [{"currency": key, "total": money_text(each.get(name, 0))} for key, each in sorted(by_currency.items())]

    return {
        "spend": amounts(figures.money, "total"),
        "estimate": amounts(figures.estimates, "missing"),
        "atLeast": figures.is_lower_bound,
        "unpricedTokens": figures.count("unpriced_tokens"),
        "estimateUnpricedTokens": figures.count("unpriced_estimate"),
        "unreportedTasks": figures.count("unreported"),
    }


def group_document(group: Group) -> dict[str, Any]:
    agent, task_id = group.task or (None, None)
    return {"name": group.name or None, "agent": agent, "taskId": task_id, **document(group.tally)}


def period_document(selection: Selection) -> dict[str, str]:
    return {"since": rfc3339(selection.since), "until": rfc3339(selection.until)}


def table(groups: Iterator[Group]) -> Iterator[Sequence[object]]:
    """A row for each group and currency. Counts are on a group's first row only, so that every column adds up."""
    for group in groups:
        figures, about = group.tally, group_document(group)
        for index, currency in enumerate(figures.currencies or [""]):
            amounts = (figures.amount(currency, "total"), figures.estimate(currency, "missing"))
            yield (
                *(about[name] for name in COLUMNS[:3]),
                currency or None,
                *(None if amount is None else money_text(amount) for amount in amounts),
                about["atLeast"],
                *(None if index else about[name] for name in COLUMNS[-3:]),
            )
