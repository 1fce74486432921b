"""Keeps the stored ledger of side effects equal to what the rules make of the reported ones."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from tasks.db.sql import Columns, among, many, select
from tasks.derived import upkeep
from tasks.models.effects import LedgerRow
from tasks.rules.effects import Entry, Reported

_LEDGER = Columns(LedgerRow, f"task_id {' '.join(Entry._fields)} agent_id")


def reported(pks: Collection[int]) -> dict[int, list[Reported]]:
    query = f"""
        SELECT task_id, at, kind, key, description, noop, compensates,
            EXISTS (SELECT 1 FROM effect first WHERE first.agent_id = e.agent_id AND first.key = e.key
                    AND NOT first.noop AND first.compensates IS NULL
                    AND (first.at, first.task_id, first.id) < (e.at, e.task_id, e.id)),
            (SELECT undo.task_id FROM effect undo WHERE undo.agent_id = e.agent_id AND undo.compensates = e.key
                    AND undo.at >= e.at ORDER BY undo.at, undo.task_id LIMIT 1)
        FROM effect e WHERE task_id {among()} ORDER BY e.task_id, e.step, e.id"""
    found = defaultdict(list)
    for pk, *columns in select(query, many(pks)):
        found[pk].append(Reported._make(columns))
    return found


def sharing_a_key(pks: Collection[int]) -> list[int]:
    """The tasks with an effect that one of these tasks may have preceded or undone."""
    query = f"""
        SELECT other.task_id FROM (
            SELECT agent_id, key, MIN(at) AS at FROM effect WHERE task_id {among()} GROUP BY agent_id, key
        ) AS mine JOIN effect other ON other.agent_id = mine.agent_id AND other.key = mine.key AND other.at >= mine.at
        UNION SELECT other.task_id FROM (
            SELECT DISTINCT agent_id, compensates FROM effect WHERE task_id {among()}
        ) AS mine JOIN effect other ON other.agent_id = mine.agent_id AND other.key = mine.compensates"""
    return [pk for (pk,) in select(query, *[many(pks)] * 2)]


def save(entries: Mapping[int, Sequence[Entry]], agents: Mapping[int, int]) -> None:
    """Both are by task: all its entries, and its agent."""
    wanted = [(pk, *entry, agents[pk]) for pk, found in entries.items() for entry in found]
    query = f"SELECT {', '.join(_LEDGER.names)} FROM ledger WHERE task_id {among()}"
    upkeep.replace(_LEDGER, select(query, many(entries)), wanted)
