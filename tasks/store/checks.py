"""Keeps the stored checks equal to what the rules find."""

from collections import defaultdict
from collections.abc import Collection
from hashlib import blake2b

from django.db import transaction

from tasks.models.derived import CheckRow
from tasks.rules.checks import Done, Surroundings, failed
from tasks.rules.review import is_open
from tasks.store import hints
from tasks.store.folding import decode_task
from tasks.store.sql import Columns, among, many, select

_CHECKS = Columns(CheckRow, "task_id name since due evidence weight open")
_KEYS = Columns(CheckRow, "task_id name")
_CARRIED_OUT = "NOT {0}.noop AND {0}.compensates IS NULL"


def update(changed: Collection[int]) -> None:
    query = f"""SELECT task.id, folded, cancel_limit FROM task JOIN tasks_agent agent ON agent.id = task.agent_id
                WHERE task.id {among()} AND (checked OR EXISTS (SELECT 1 FROM failed_check WHERE task_id = task.id))"""
    if not (rows := select(query, many({*changed, *_affected(changed)}))):
        return
    pks = [row[0] for row in rows]
    delegates, effects = _running_delegates(pks), effects_done(pks)
    wanted = {}
    for pk, folded, limit in rows:
        task = decode_task(folded)
        for check in failed(task, Surroundings(limit, delegates.get(pk, 0), effects[pk])):
            due = check.since if check.name == "cancel_overdue" else 0
            wanted[pk, check.name] = (check.since, due, check.evidence, check.weight, is_open(check, task))
    query = f"SELECT {', '.join(_CHECKS.names)} FROM failed_check WHERE task_id {among()}"
    stored = {(row[0], row[1]): row[2:] for row in select(query, many(pks))}
    new = [(*key, *check) for key, check in wanted.items() if stored.get(key) != check]
    gone = list(stored.keys() - wanted.keys())
    if new or gone:
        with transaction.atomic():
            _KEYS.delete(gone)
            _CHECKS.upsert(new, keys=2)
            hints.announce(row[0] for row in (*new, *gone))


def _affected(changed: Collection[int]) -> list[int]:
    """Other tasks whose checks look at these: their canceled delegators, and those with an effect of the same key."""
    query = f"""
        SELECT edge.task_id FROM edge JOIN task ON task.id = edge.task_id
        WHERE edge.target_id {among()} AND edge.delegated_at IS NOT NULL AND task.outcome = 'honored'
        UNION SELECT other.task_id FROM effect JOIN effect other ON other.agent_id = effect.agent_id
            AND other.key = effect.key AND other.at >= effect.at WHERE effect.task_id {among()}
        UNION SELECT other.task_id FROM effect JOIN effect other ON other.agent_id = effect.agent_id
            AND other.key = effect.compensates WHERE effect.task_id {among()}"""
    return [pk for (pk,) in select(query, *[many(changed)] * 3)]


def _running_delegates(pks: Collection[int]) -> dict[int, int]:
    query = f"""SELECT edge.task_id, COUNT(DISTINCT task.id) FROM edge JOIN task ON task.id = edge.target_id
                WHERE edge.task_id {among()} AND edge.delegated_at IS NOT NULL AND task.ended_at IS NULL
                GROUP BY edge.task_id"""
    return dict(select(query, many(pks)))


def effects_done(pks: Collection[int]) -> dict[int, list[Done]]:
    query = f"""
        SELECT task_id, at, kind, key, description,
            EXISTS (SELECT 1 FROM effect first WHERE first.agent_id = e.agent_id AND first.key = e.key
                    AND {_CARRIED_OUT.format("first")}
                    AND (first.at, first.task_id, first.id) < (e.at, e.task_id, e.id)),
            EXISTS (SELECT 1 FROM effect undo WHERE undo.agent_id = e.agent_id AND undo.compensates = e.key
                    AND undo.at >= e.at)
        FROM effect e WHERE task_id {among()} AND {_CARRIED_OUT.format("e")} ORDER BY task_id, step, id"""
    done = defaultdict(list)
    for pk, at, kind, key, description, repeated, undone in select(query, many(pks)):
        reference = blake2b(repr((at, kind, key, description)).encode(), digest_size=8).hexdigest()
        done[pk].append(Done(reference, at, kind, key, bool(repeated), bool(undone)))
    return done
