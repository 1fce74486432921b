"""Keeps each task's spend by the hour, and the sums of that by hour, day and week."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

import msgspec
from django.db import transaction

from tasks.db.sql import Columns, Row, among, execute, many, postgres, select
from tasks.eventlog import charge_sums
from tasks.eventlog.folding import task_decoder
from tasks.models.spend import HourRow, SpendSum
from tasks.queries.spending import decode_tally
from tasks.rules import breakdown
from tasks.rules.breakdown import Charged
from tasks.rules.periods import LENGTHS, floor
from tasks.rules.tally import Tally

_ROWS = Columns(HourRow, "task_id start agent_id type model currency size tally")
_SUMS = Columns(SpendSum, "key length start agent_id type model tally")
_SLICE = 5_000

_encode = msgspec.json.Encoder(order="sorted").encode


def update(changed: Collection[int]) -> None:
    wanted = set(_rows(changed))
    query = f"SELECT id, {', '.join(_ROWS.names)} FROM spend_hour WHERE task_id {among()}"
    stored = {row[1:]: row[0] for row in select(query, many(changed))}
    old, new = stored.keys() - wanted, sorted(wanted - stored.keys(), key=tuple)
    if old or new:
        with _writing():
            execute(f"DELETE FROM spend_hour WHERE id {among()}", many([stored[row] for row in old]))
            _ROWS.insert(new)
            _enter([*((row, -1) for row in old), *((row, 1) for row in new)])


def recount() -> None:
    """Add up the rows anew, since `update` only enters differences."""
    with _writing():
        SpendSum.objects.all().delete()
        rows, last = HourRow.objects.order_by("pk").values_list("pk", *_ROWS.names), 0
        while some := list(rows.filter(pk__gt=last)[:_SLICE]):
            _enter((row[1:], 1) for row in some)
            last = some[-1][0]


@contextmanager
def _writing() -> Iterator[None]:
    with transaction.atomic():
        if postgres():  # A recount may run beside a round. Readers are not held up.
            execute("LOCK TABLE spend_sum IN EXCLUSIVE MODE")
        yield


def _rows(pks: Collection[int]) -> Iterator[Row]:
    charges = defaultdict(list)
    for pk, at, model, currency, high, low, *tokens in charge_sums.by_hour(pks):
        amount = None if high is None else _whole(high, low)
        charges[pk].append(Charged(at, model, currency, amount, _whole(*tokens)))
    decode_task = task_decoder()
    for pk, agent, folded in select(f"SELECT id, agent_id, folded FROM task WHERE id {among()}", many(pks)):
        task = decode_task(folded)
        for (hour, model, currency), figures in breakdown.of(task, charges[pk]).items():
            size = float(figures.amount(currency, "total") or 0)
            yield pk, hour, agent, task.type, model, currency, size, _encode(figures).decode()


def _whole(high: int, low: int) -> int:
    return int(high) * charge_sums.HALF + int(low)


def _enter(signed: Iterable[tuple[Row, int]]) -> None:
    hours: dict[Row, Tally] = defaultdict(Tally)
    for (_, hour, agent, task_type, model, _, _, text), sign in signed:
        hours[hour, agent, task_type, model].add(decode_tally(text), sign)
    sums: dict[Row, Tally] = defaultdict(Tally)
    for (hour, *group), figures in hours.items():
        for length in LENGTHS:
            sums[length, floor(hour, length), *group].add(figures)
    keys = {hashlib.blake2b(_encode(fields), digest_size=16).hexdigest(): fields for fields in sums}
    for key, text in SpendSum.objects.filter(key__among=keys).values_list("key", "tally"):
        sums[keys[key]].add(decode_tally(text))
    kept = {key: fields for key, fields in keys.items() if sums[fields] != Tally()}
    execute(f'DELETE FROM spend_sum WHERE "key" {among()}', many(keys.keys() - kept))
    _SUMS.upsert([(key, *fields, _encode(sums[fields]).decode()) for key, fields in kept.items()], keys=1)
