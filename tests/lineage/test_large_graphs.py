"""The work done on a graph, counted and not timed."""

import pytest
from django.db import connection

from tasks.db import sql
from tasks.db.sql import execute, postgres, select
from tasks.derived import edges
from tasks.derived.derive import catch_up
from tasks.eventlog import names
from tasks.models.derived import EdgeRow
from tasks.models.log import TaskRow
from tasks.queries import graph, links, neighbourhood
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db


def test_a_dense_lineage_is_read_as_a_row_for_each_task(monkeypatch):
    turns, fetched = [f"t{n}" for n in range(40)], []
    for n, name in enumerate(turns):
        send(ev.task(name, references=turns[:n], context="chat", at=n), ev.chunk(name, "a", at=n))
    send(ev.status("t20", "canceled", at=50))
    catch_up()

    def counted(*query):
        fetched.extend(rows := select(*query))
        return rows

    for module in (sql, graph, links, neighbourhood):
        monkeypatch.setattr(module, "select", counted)
    around = neighbourhood.around_context("chat", None, graph.ALL)
    assert len(fetched) < 6 * len(turns)
    found = {tuple(around.members[key].id for key in pair): link for pair, link in around.links.items()}
    assert found == {(turns[a], turns[b]): (("referenced",), a >= 20) for b in range(40) for a in range(b)}
    assert len(around.only_marked().links) == 20 * 19 // 2


def test_rows_that_are_read_at_once_are_the_same_and_in_order():
    send(*(ev.task(id, at=n) for n, id in enumerate(['"quoted" \\ %s', "[1]", "é 🙂\n", "7"])))
    query = f"SELECT a2a_id, started_at, ended_at, {-(2**62) + 1} FROM task WHERE id > %s ORDER BY started_at DESC"
    assert len(select(query, 0)) == 4
    assert sql.select_at_once(4, query, 0) == select(query, 0)
    assert sql.select_at_once(4, query, 2**40) == []


def work_of(action):
    """The rows that PostgreSQL reads, or the hundreds of steps that SQLite takes."""
    if postgres():
        query = "SELECT SUM(seq_tup_read + COALESCE(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables"
        [(before,)] = select(query)
        action()
        return select(query)[0][0] - before
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 100)
    try:
        action()
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(steps)


def test_resolving_edges_is_not_cubic_while_statistics_say_that_the_tables_are_empty():
    size, tables = 100, ("task", "edge", "tasks_agent")
    send(*(ev.task(f"t{n}", references=[f"t{n - 1}"], at=n) for n in range(size)))
    for table in tables if postgres() else ():
        # Copies that hide the tables, since the statistics of those would outlast this test's transaction.
        execute(f"CREATE TEMP TABLE {table} (LIKE public.{table} INCLUDING ALL)")
        fill = f"INSERT INTO {table} SELECT * FROM public.{table}"
        for statement in (fill, f"DELETE FROM {table}", f"ANALYZE {table}", fill):
            execute(statement)
        assert select("SELECT reltuples, relpages > 0 FROM pg_class WHERE oid = %s::regclass", table) == [(0, True)]
    pks = list(TaskRow.objects.values_list("pk", flat=True))
    assert 0 < work_of(lambda: edges.update(pks, names.load())) < 10 * size**2
    assert EdgeRow.objects.exclude(target=None).count() == size - 1
