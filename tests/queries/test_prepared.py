"""A prepared query is built once for each shape, and gives what the ORM would."""

import pytest

from tasks.db.prepared import prepared
from tasks.models.log import TaskRow
from tasks.queries.visibility import visible_to
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db


def test_values_differ_at_each_run_and_each_scope_has_its_own_query():
    send(ev.task("a"), ev.task("100%s'", "completed"), ev.task("b", agent="other"))
    built = []

    @prepared
    def found(scope, *, ids, state):
        built.append(scope)
        rows = visible_to(scope, TaskRow.objects).filter(a2a_id__among=ids, state=state)
        return rows.order_by("-a2a_id").values_list("a2a_id", "agent__name")

    ids, worker = ["a", "b", "100%s'"], frozenset(["worker"])
    for run in (found, found.at_once):
        assert run(None, ids=ids, state="working") == [("b", "other"), ("a", "worker")]
        assert run(None, ids=ids, state="completed") == [("100%s'", "worker")]
        assert run(None, ids=[], state="working") == []
        assert run(worker, ids=ids, state="working") == [("a", "worker")]
        assert run(frozenset(), ids=ids, state="working") == []
    assert built == [None, worker, frozenset()]
