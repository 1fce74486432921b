"""Keeps a row for each task with a cancel, and their sums by hour, day and week."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import msgspec
from django.db import transaction

from tasks.db import hints
from tasks.db.sql import Columns, Row, among, execute, many, postgres, select
from tasks.derived.delegate_costs import Delegated
from tasks.eventlog.folding import task_decoder
from tasks.models.cancels import CancelRow, TallyRow
from tasks.models.derived import ChargeRow
from tasks.queries import detail, report
from tasks.queries.spending import decode_tally
from tasks.queries.tasks import TaskView
from tasks.rules import stopping, tally
from tasks.rules.periods import LENGTHS, floor
from tasks.rules.tally import Tally

_CANCELS = Columns(CancelRow, "task_id agent_id type at marks tally stop")
_TALLIES = Columns(TallyRow, "length start agent_id type tally")
_TALLY_KEYS = Columns(TallyRow, "length start agent_id type")
_SLICE = 2_000


def update(changed: Collection[int], delegated: Mapping[int, Delegated]) -> None:
    # A late event can take an outcome away, so tasks that had one are looked at too.
    query = f"""SELECT id, agent_id, folded FROM task WHERE id {among()}
                AND (outcome IS NOT NULL OR EXISTS (SELECT 1 FROM cancel WHERE task_id = task.id))"""
    if not (found := select(query, many(changed))):
        return
    agents = {pk: agent for pk, agent, _ in found}
    decode_task = task_decoder()
    views = [TaskView(pk, task) for pk, _, folded in found if (task := decode_task(folded)).outcome]
    billable, useful = report.billable(views), _useful(views)
    wanted = {
        view.pk: _row(
            view, agents[view.pk], tally.of(view.task, billable[view.pk], useful[view.pk]), delegated.get(view.pk)
        )
        for view in views
    }
    stored = {row[0]: row for row in CancelRow.objects.filter(task__among=agents).values_list(*_CANCELS.names)}
    if not (moved := [pk for pk in agents if wanted.get(pk) != stored.get(pk)]):
        return
    old, new = ([rows[pk] for pk in moved if pk in rows] for rows in (stored, wanted))
    with _writing():
        CancelRow.objects.filter(task__among=moved).delete()
        _CANCELS.insert(new)
        _enter([*((row, -1) for row in old), *((row, 1) for row in new)])
        hints.announce(moved)


def recount() -> None:
    """Add up the rows anew, since `update` only enters differences."""
    with _writing():
        TallyRow.objects.all().delete()
        rows, last = CancelRow.objects.order_by("pk").values_list(*_CANCELS.names), 0
        while some := list(rows.filter(pk__gt=last)[:_SLICE]):
            _enter((row, 1) for row in some)
            last = some[-1][0]


@contextmanager
def _writing() -> Iterator[None]:
    with transaction.atomic():
        if postgres():  # A recount may run beside a round. Readers are not held up.
            execute("LOCK TABLE cancel_tally IN EXCLUSIVE MODE")
        yield


def _useful(views: Sequence[TaskView]) -> dict[int, Counter[str]]:
    until = {view.pk: at for view in views if (at := tally.useful_until(view.task)) is not None}
    charges = ChargeRow.objects.filter(task__among=until, start__lte=max(until.values(), default=0))
    sums: dict[int, Counter[str]] = defaultdict(Counter)
    for pk, start, currency, amount in charges.values_list("task_id", "start", "currency", "amount").iterator():
        if amount and start <= until[pk]:
            sums[pk][currency] += amount
    return sums


def _row(view: TaskView, agent: int, figures: Tally, delegated: Delegated | None) -> Row:
    task, stop = view.task, None
    if delegated and task.window is not None:
        figures.delegates = delegated.counted_once
        figures.counts["delegated"] = 1
        if delegated.outliving:
            figures.counts |= {"outlived": 1, "outliving_delegates": delegated.outliving}
    if (last := task.last_requested_at) is not None and not task.never_asked:
        since_last = task if last == task.requested_at else detail.as_if_requested_at(view, last)
        stop = _encode(stopping.stop(task, since_last, delegated.whole if delegated else {}))
    return (view.pk, agent, task.type, tally.moment(task), f" {' '.join(figures.counts)} ", _encode(figures), stop)


def _enter(signed: Iterable[tuple[Row, int]]) -> None:
    sums: dict[Row, Tally] = defaultdict(Tally)
    for (_, agent, task_type, at, _, text, _), sign in signed:
        figures = decode_tally(text)
        for length in LENGTHS:
            sums[length, floor(at, length), agent, task_type].add(figures, sign)
    lengths, starts, agents, types = (set(column) for column in zip(*sums, strict=True))
    near = TallyRow.objects.filter(length__among=lengths, start__among=starts, agent__among=agents, type__among=types)
    for row in near.values_list(*_TALLIES.names):
        if row[:4] in sums:
            sums[row[:4]].add(decode_tally(row[4]))
    _TALLY_KEYS.delete([key for key, summed in sums.items() if not summed.counts])
    _TALLIES.upsert([(*key, _encode(summed)) for key, summed in sums.items() if summed.counts], keys=4)


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()
