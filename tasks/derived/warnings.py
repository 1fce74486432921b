"""Keeps the stored warnings equal to what the rules derive from tasks and edges."""

from collections.abc import Collection
from itertools import chain

from django.db import transaction

from tasks.db import hints
from tasks.db.sql import Columns, among, in_turn, many, select
from tasks.eventlog.aside import Postponed
from tasks.models.derived import WarningRow
from tasks.queries import graph
from tasks.queries.warnings import COLUMNS, Warnings, derive, is_source_sql

_WARNINGS = Columns(WarningRow, " ".join(COLUMNS))
_KEYS = Columns(WarningRow, "task_id source_id")
_QUICK = 2_000  # dependents
_QUICK_WARNINGS = 20_000  # on them: in a chat, each has hundreds
_SLICE = 10_000  # rows to a transaction, so that ingest gets its turn


class TooMany(Postponed):
    """Deriving this would keep a page waiting."""


def update(changed: Collection[int], quick: bool = False) -> None:
    if not (seeds := _concerned(changed)):
        return
    most = len(seeds) + _QUICK
    if len(region := graph.descendants(seeds, most)) == most:
        if quick:
            raise TooMany
        _update(region - seeds, set())  # The nearest first, so that pages have something to show meanwhile.
        region = graph.descendants(seeds)
    elif quick and WarningRow.objects.filter(task__among=region)[_QUICK_WARNINGS:].exists():
        raise TooMany
    _update(region, seeds)


def _update(region: set[int], seeds: set[int]) -> None:
    wanted = derive(region)
    query = f"SELECT {', '.join(_WARNINGS.names)} FROM warning WHERE task_id {among()}"
    stored = {row[:2]: row for row in select(query, many(region))}
    different = [key for key, row in wanted.items() if stored.get(key) != row]
    different += stored.keys() - wanted.keys()
    # The seeds go last and together: were this process to die, their old rows would lead the next one here again.
    others = sorted(key for key in different if key[0] not in seeds)
    for start in range(0, len(others), _SLICE):
        _write(others[start : start + _SLICE], stored, wanted)
    _write([key for key in different if key[0] in seeds], stored, wanted)


def _concerned(changed: Collection[int]) -> set[int]:
    """Those that give a warning or get one, did so, or may now."""
    query = f"""SELECT id FROM task WHERE id {among()} AND (
        ({is_source_sql("task")} AND EXISTS (SELECT 1 FROM edge WHERE target_id = task.id))
        OR EXISTS (SELECT 1 FROM warning WHERE source_id = task.id)
        OR EXISTS (SELECT 1 FROM warning WHERE task_id = task.id)
        OR EXISTS (SELECT 1 FROM edge JOIN task above ON above.id = edge.target_id WHERE edge.task_id = task.id
                   AND ({is_source_sql("above")} OR EXISTS (SELECT 1 FROM warning WHERE task_id = above.id))))"""
    return {pk for (pk,) in select(query, many(changed))}


def _write(keys: list[tuple[int, int]], stored: Warnings, wanted: Warnings) -> None:
    if keys:
        with in_turn(), transaction.atomic():
            _KEYS.delete([key for key in keys if key not in wanted])
            _WARNINGS.insert([wanted[key] for key in keys if key not in stored])
            _WARNINGS.upsert([wanted[key] for key in keys if key in stored and key in wanted], keys=2)
            hints.announce(chain.from_iterable(keys))
