"""Keeps each task's spend by the hour, and the sums of that by hour, day and week."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

import msgspec
from django.db import transaction

from tasks.db.sql import Columns, Row, among, execute, in_turn, many, postgres, select_at_once, select_with_bytes
from tasks.eventlog import charge_sums
from tasks.eventlog.folding import task_decoder
from tasks.models.spend import HourRow, SpendSum
from tasks.queries.spending import decode_tally
from tasks.rules import breakdown
from tasks.rules.breakdown import Charged
from tasks.rules.periods import LENGTHS, floor
from tasks.rules.tally import Tally

_ROWS = Columns(HourRow, "task_id start agent_id type model currency tally size")
_COMPARED = _ROWS.names[:-1]  # The size follows from the tally.
_SUMS = Columns(SpendSum, "key length start agent_id type model tally")
_SLICE = 5_000

_encode = msgspec.json.Encoder(order="sorted").encode


def update(changed: Collection[int]) -> None:
    wanted = dict(_rows(changed))
    query = f"SELECT id, {', '.join(_COMPARED)} FROM spend_hour WHERE task_id {among()}"
    stored = {row[1:]: row[0] for row in select_at_once(1 + len(_COMPARED), query, many(changed))}
    old, new = stored.keys() - wanted, sorted(wanted.keys() - stored, key=tuple)
    if old or new:
        rows = [(*row, float(wanted[row].amount(row[5], "total") or 0)) for row in new]
        hours = _by_hour([*((row, decode_tally(row[-1]), -1) for row in old), *((row, wanted[row], 1) for row in new)])
        with in_turn(), _writing():
            execute(f"DELETE FROM spend_hour WHERE id {among()}", many([stored[row] for row in old]))
            _ROWS.insert(rows)
            _enter(hours)


def recount() -> None:
    """Add up the rows anew, since `update` only enters differences."""
    with _writing():
        SpendSum.objects.all().delete()
        rows, last = HourRow.objects.order_by("pk").values_list("pk", *_COMPARED), 0
        while some := list(rows.filter(pk__gt=last)[:_SLICE]):
            _enter(_by_hour((row[1:], decode_tally(row[-1]), 1) for row in some))
            last = some[-1][0]


@contextmanager
def _writing() -> Iterator[None]:
    with transaction.atomic():
        if postgres():  # A recount may run beside a round. Readers are not held up.
            execute("LOCK TABLE spend_sum IN EXCLUSIVE MODE")
        yield


def _rows(pks: Collection[int]) -> Iterator[tuple[Row, Tally]]:
    charges, half = defaultdict(list), charge_sums.HALF
    for pk, at, model, currency, high, low, many_tokens, few in charge_sums.by_hour(pks):
        amount = None if high is None else int(high) * half + int(low)
        charges[pk].append(Charged(at, model, currency, amount, int(many_tokens) * half + int(few)))
    decode_task = task_decoder()
    query = f"SELECT id, agent_id, folded FROM task WHERE id {among()}"
    for pk, agent, folded in select_with_bytes(3, query, many(pks)):
        task = decode_task(folded)
        for (hour, model, currency), figures in breakdown.of(task, charges.get(pk, ())).items():
            yield (pk, hour, agent, task.type, model, currency, _encode(figures).decode()), figures


def _by_hour(signed: Iterable[tuple[Row, Tally, int]]) -> dict[Row, Tally]:
    """By hour, agent, type and model."""
    hours: dict[Row, Tally] = defaultdict(Tally)
    for row, figures, sign in signed:
        hours[row[1:5]].add(figures, sign)
    return hours


def _enter(hours: Mapping[Row, Tally]) -> None:
    sums: dict[Row, Tally] = defaultdict(Tally)
    for (hour, *group), figures in hours.items():
        for length in LENGTHS:
            sums[length, floor(hour, length), *group].add(figures)
    keys = {hashlib.blake2b(_encode(fields), digest_size=16).hexdigest(): fields for fields in sums}
    for key, text in select_at_once(2, f'SELECT "key", tally FROM spend_sum WHERE "key" {among()}', many(keys)):
        sums[keys[key]].add(decode_tally(text))
    kept = {key: fields for key, fields in keys.items() if sums[fields] != Tally()}
    if gone := keys.keys() - kept:
        execute(f'DELETE FROM spend_sum WHERE "key" {among()}', many(gone))
    _SUMS.upsert([(key, *fields, _encode(sums[fields]).decode()) for key, fields in kept.items()], keys=1)
