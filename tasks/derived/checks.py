"""Keeps the stored checks, and the ledger that they read, equal to what the rules find."""

from collections.abc import Collection

from tasks.clock import now
from tasks.db.sql import Columns, among, many, select
from tasks.derived import ledger, upkeep
from tasks.derived.stalls import STALLED
from tasks.eventlog.folding import task_decoder
from tasks.models.cancels import CancelRow
from tasks.models.derived import CheckRow
from tasks.queries.spending import decode_tally
from tasks.rules.checks import SET_ASIDE, Surroundings, failed
from tasks.rules.effects import entries
from tasks.rules.review import is_open

_CHECKS = Columns(CheckRow, "task_id name since due evidence weight open")


def update(changed: Collection[int]) -> None:
    query = f"""SELECT task.id, folded, cancel_limit, agent.id, stall_limit, {STALLED} FROM task
                JOIN tasks_agent agent ON agent.id = task.agent_id
                WHERE task.id {among()}
                AND (checked OR {STALLED} OR EXISTS (SELECT 1 FROM failed_check WHERE task_id = task.id))"""
    at = now()
    if not (rows := select(query, at, many({*changed, *_delegators(changed), *ledger.sharing_a_key(changed)}), at)):
        return
    pks = [row[0] for row in rows]
    delegates, reported = _delegates(pks), ledger.reported(pks)
    outliving = _outliving(pks) if delegates else {}
    wanted, effects, decode_task = [], {}, task_decoder()
    for pk, folded, limit, _, stall_limit, stalled in rows:
        task = decode_task(folded)
        effects[pk] = list(entries(task, reported[pk]))
        running, total = delegates.get(pk, (0, 0))
        around = Surroundings(limit, running, effects[pk], total, outliving.get(pk, 0), stall_limit, bool(stalled))
        for check in failed(task, around):
            wanted.append((pk, check.name, check.since, check.due, check.evidence, check.weight, is_open(check, task)))
    ledger.save(effects, {row[0]: row[3] for row in rows})
    query = f"SELECT {', '.join(_CHECKS.names)} FROM failed_check WHERE task_id {among()} AND name != %s"
    upkeep.replace(_CHECKS, select(query, many(pks), SET_ASIDE), wanted)


def _delegators(changed: Collection[int]) -> list[int]:
    """The canceled tasks that delegated to these."""
    query = f"""SELECT edge.task_id FROM edge JOIN task ON task.id = edge.task_id
                WHERE edge.target_id {among()} AND edge.delegated_at IS NOT NULL AND task.outcome = 'honored'"""
    return [pk for (pk,) in select(query, many(changed))]


def _outliving(pks: Collection[int]) -> dict[int, int]:
    """As this round has stored it with each cancel."""
    rows = CancelRow.objects.filter(task__among=pks, marks__contains=" outlived ").values_list("pk", "tally")
    return {pk: decode_tally(text).count("outliving_delegates") for pk, text in rows}


def _delegates(pks: Collection[int]) -> dict[int, tuple[int, int]]:
    """How many of each task's delegates still run, and how many it has."""
    query = f"""SELECT edge.task_id, COUNT(DISTINCT task.id) FILTER (WHERE task.ended_at IS NULL),
                    COUNT(DISTINCT task.id)
                FROM edge JOIN task ON task.id = edge.target_id
                WHERE edge.task_id {among()} AND edge.delegated_at IS NOT NULL GROUP BY edge.task_id"""
    return {pk: (running, total) for pk, running, total in select(query, many(pks))}
