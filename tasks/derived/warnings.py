"""Keeps the stored warnings equal to what the rules derive from tasks and edges."""

from collections.abc import Collection
from operator import itemgetter

from django.db import transaction

from tasks.db import hints
from tasks.db.sql import Columns, Row, among, in_turn, many, select, select_at_once
from tasks.derived import upkeep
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
        upkeep.allow_scans()
        region = graph.all_descendants(seeds)
    elif quick and WarningRow.objects.filter(task__among=region)[_QUICK_WARNINGS:].exists():
        raise TooMany
    _update(region, seeds)


def _update(region: set[int], seeds: set[int]) -> None:
    wanted = derive(region)
    query = f"SELECT {', '.join(_WARNINGS.names)} FROM warning WHERE task_id {among()}"
    stored = {row[:2]: row for row in select_at_once(len(COLUMNS), query, many(region))}
    # A key alone stands for a row that goes.
    different: list[Row] = [key for key in stored if key not in wanted]
    different += [row for key, row in wanted.items() if stored.get(key) != row] if stored else wanted.values()
    # The seeds go last and together: were this process to die, their old rows would lead the next one here again.
    others = sorted([row for row in different if row[0] not in seeds], key=itemgetter(0))
    for start in range(0, len(others), _SLICE):
        _write(others[start : start + _SLICE], stored)
    _write([row for row in different if row[0] in seeds], stored)


def _concerned(changed: Collection[int]) -> set[int]:
    """Those that give a warning or get one, did so, or may now."""
    query = f"""SELECT id FROM task WHERE id {among()} AND (
        ({is_source_sql("task")} AND EXISTS (SELECT 1 FROM edge WHERE target_id = task.id))
        OR EXISTS (SELECT 1 FROM warning WHERE source_id = task.id)
        OR EXISTS (SELECT 1 FROM warning WHERE task_id = task.id)
        OR EXISTS (SELECT 1 FROM edge JOIN task above ON above.id = edge.target_id WHERE edge.task_id = task.id
                   AND ({is_source_sql("above")} OR EXISTS (SELECT 1 FROM warning WHERE task_id = above.id))))"""
    return {pk for (pk,) in select(query, many(changed))}


def _write(different: list[Row], stored: Warnings) -> None:
    if not different:
        return
    old = [row for row in different if row[:2] in stored] if stored else []
    new = [row for row in different if row[:2] not in stored] if old else different
    with in_turn(), transaction.atomic():
        _KEYS.delete([row for row in old if len(row) == 2])
        _WARNINGS.insert_alike(new)
        _WARNINGS.upsert([row for row in old if len(row) > 2], keys=2)
        hints.announce([*map(itemgetter(0), different), *map(itemgetter(1), different)])
