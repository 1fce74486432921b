"""A statement. The page, the CSV and the JSON all take their figures from here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from tasks.clock import now
from tasks.queries import content, cost_records, graph, spending
from tasks.queries.cost_records import AMOUNT_KEYS, CALL_COLUMNS, COUNTS, DELEGATE_COLUMNS, Record
from tasks.queries.filters import Choice, FilterForm, Text
from tasks.queries.spending import Entry, Selection
from tasks.queries.tasks import TaskView, Wait
from tasks.rules import artifacts, periods, policy, tally
from tasks.rules.access import Scope
from tasks.rules.tally import Tally
from tasks.rules.task import Task
from tasks.rules.units import rfc3339

_TOTAL_FIGURES = ("currency", *AMOUNT_KEYS, *COUNTS, *CALL_COLUMNS, *DELEGATE_COLUMNS)
_TASK_FIGURES = ("currency", *AMOUNT_KEYS, *CALL_COLUMNS, *DELEGATE_COLUMNS)
_TASK = ("agent", "taskId", "type", "at", "outcome", "policy", "unpricedTokens", "droppedEvents")
_ARTIFACT = ("artifactId", "name", "status", "use", "delivered", "bytes", "sha256")


class Statement(NamedTuple):
    period: periods.Period
    by: str
    selection: Selection


class StatementForm(FilterForm):
    period = Choice(periods.NAMED)
    vars()["from"] = Text(help_text="A date, such as 2026-03-02.")  # `from` is a keyword
    to = Text(help_text="The last day, included.")
    zone = Text()
    by = Choice(("agent", "type"))
    agent = Text()
    type = Text()

    def statement(self, scope: Scope) -> Statement:
        given = self.cleaned_data
        period = periods.read(given["period"], given["from"], given["to"], given["zone"], now())
        selection = Selection(scope, period.since, period.until, given["agent"], given["type"])
        return Statement(period, given["by"] or "agent", selection)


class Artifact(NamedTuple):
    id: str
    name: str | None
    status: str
    use: str | None
    delivered: bool
    size: int
    sha256: str | None


class Line(NamedTuple):
    entry: Entry
    task: Task
    artifacts: list[Artifact]


def groups(statement: Statement) -> dict[str, Tally]:
    sums: dict[str, Tally] = defaultdict(Tally)
    for entries in spending.every(statement.selection):
        _group(sums, entries, statement.by)
    return dict(sorted(sums.items()))


def lines(entries: list[Entry], scope: Scope, wait: Wait, hashed: bool = True) -> list[Line]:
    """The entries are read again after their tasks and `wait`, so no task has the figures of an earlier state."""
    tasks = graph.folded(pks := [entry.pk for entry in entries])
    if wait:
        wait()
        entries = spending.of_tasks(pks, scope)
    counted = [TaskView(entry.pk, tasks[entry.pk]) for entry in entries if entry.tally.count("tasks")]
    digests = content.digests(counted) if hashed else {}
    return [Line(entry, tasks[entry.pk], _artifacts(entry.pk, tasks[entry.pk], digests)) for entry in entries]


def table(statement: Statement, of: str, wait: Wait) -> tuple[list[str], Iterator[list[Any]]]:
    """The header and rows of the totals, the tasks or the artifacts. What is not known is None."""
    if of == "totals":
        return [statement.by, *_TOTAL_FIGURES], _total_rows(groups(statement))
    pages = spending.every(statement.selection, "tasks")
    every = (
        line for entries in pages for line in lines(entries, statement.selection.scope, wait, hashed=of == "artifacts")
    )
    if of == "tasks":
        rows = (
            [*_about(line), *row, _day(line, statement.period)]
            for line in every
            for row in cost_records.rows(line.entry.tally, _TASK_FIGURES)
        )
        return [*_TASK, *_TASK_FIGURES, "day"], rows
    rows = ([line.task.agent, line.task.id, *artifact] for line in every for artifact in line.artifacts)
    return ["agent", "taskId", *_ARTIFACT], rows


def as_json(statement: Statement, wait: Wait) -> Iterator[str]:
    """The sums come last and are made of the tasks that were sent, so they agree whatever arrives meanwhile."""
    period, by, selection = statement
    head = {"from": period.first, "to": period.last, "zone": period.zone, "by": by}
    yield _json(head | {"since": rfc3339(selection.since), "until": rfc3339(selection.until)})[:-1] + ',"tasks":['
    sums: dict[str, Tally] = defaultdict(Tally)
    separator = "\n"
    for entries in spending.every(selection):
        found = lines(entries, selection.scope, wait)
        _group(sums, (line.entry for line in found), by)
        if listed := [line for line in found if line.entry.tally.count("tasks")]:
            yield separator + ",\n".join(_json(_task_record(line) | {"day": _day(line, period)}) for line in listed)
            separator = ",\n"
    named = [{by: name, **cost_records.of_sum(summed)} for name, summed in sorted(sums.items())]
    yield f'\n],"groups":{_json(named)},"total":{_json(cost_records.of_sum(tally.total(sums.values())))}}}\n'


def _group(sums: dict[str, Tally], entries: Iterable[Entry], by: str) -> None:
    for entry in entries:
        sums[getattr(entry, by)].add(entry.tally)


def _artifacts(pk: int, task: Task, digests: Mapping[tuple[int, str], str | None]) -> list[Artifact]:
    uses, delivered = policy.uses(task), tally.delivered(task)
    return [
        Artifact(
            id, out.title, artifacts.status(task, out), uses.get(id), id in delivered, out.size, digests.get((pk, id))
        )
        for id, out in task.artifacts.items()
    ]


def _about(line: Line) -> list[Any]:
    entry, task = line.entry, line.task
    known = [task.agent, task.id, entry.type, rfc3339(entry.at), task.outcome, policy.policy(task)]
    return [*known, entry.tally.count("unpriced_tokens"), task.dropped]


def _day(line: Line, period: periods.Period) -> str:
    """In the statement's zone, where `at` is in UTC."""
    return period.local(line.entry.at).date().isoformat()


def _total_rows(sums: Mapping[str, Tally]) -> Iterator[list[Any]]:
    return ([name, *row] for name, summed in sums.items() for row in cost_records.rows(summed, _TOTAL_FIGURES))


def _task_record(line: Line) -> Record:
    made = [dict(zip(_ARTIFACT, artifact, strict=True)) for artifact in line.artifacts]
    about, figures = dict(zip(_TASK, _about(line), strict=True)), line.entry.tally
    own = {"spend": cost_records.spend(figures), "artifacts": made} | cost_records.calls(figures)
    return about | own | cost_records.delegates(figures)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
