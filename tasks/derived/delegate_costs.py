"""Finds the cancels that a change to a delegate concerns, and what their delegates have come to."""

from collections.abc import Collection
from typing import NamedTuple

from django.db import transaction

from tasks.db.sql import among, execute, in_turn, many, postgres, select
from tasks.queries import graph
from tasks.queries.delegate_costs import DELEGATION, Delegations
from tasks.rules.delegate_costs import Shares


class Delegated(NamedTuple):
    whole: Shares
    counted_once: Shares
    outliving: int


def around(changed: Collection[int]) -> dict[int, Delegated]:
    """By task with a cancel. A cancel can take a delegate over from another, so those that share one come too."""
    query = f"""SELECT id FROM task WHERE id {among()} AND (under_cancel
                    OR (outcome IS NOT NULL OR EXISTS (SELECT 1 FROM cancel WHERE task_id = task.id))
                    AND EXISTS (SELECT 1 FROM edge WHERE task_id = task.id AND {DELEGATION}))"""
    if not (concerned := [pk for (pk,) in select(query, many(changed))]):
        return {}
    above = graph.walk(graph.walk(concerned, "up", where=DELEGATION), "down", where=DELEGATION)
    query = f"""SELECT id, COALESCE(requested_at, ended_at), state, ended_at FROM task
                WHERE id {among()} AND (requested_at IS NOT NULL OR state = 'canceled')"""
    if not (cancels := select(query, many(above))):
        return {}
    tree = Delegations({pk: start for pk, start, _, _ in cancels})
    _follow(tree.delegates)
    whole, once = tree.of_each(), tree.counted_once()
    outliving = tree.outliving({pk: end for pk, _, state, end in cancels if state == "canceled"})
    return {pk: Delegated(shares, once.get(pk, {}), outliving.get(pk, 0)) for pk, shares in whole.items()}


def _follow(delegates: Collection[int]) -> None:
    """Makes ingest queue these tasks when they spend. Their charges are read after this, so none is missed."""
    query = f"SELECT id FROM task WHERE id {among()} AND under_cancel IS NULL"
    if new := [pk for (pk,) in select(query, many(delegates))]:
        with in_turn(), transaction.atomic():
            if postgres():  # In the order in which ingest locks them.
                select(f"{query} ORDER BY agent_id, a2a_id FOR UPDATE", many(new))
            execute(f"UPDATE task SET under_cancel = TRUE WHERE id {among()}", many(new))
