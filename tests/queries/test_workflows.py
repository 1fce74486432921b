"""Which tasks belong to which workflow, and what they come to."""

import random
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection

from tasks.derived import derive
from tasks.derived import workflows as derived
from tasks.models.derived import EdgeRow, SpendRow
from tasks.models.log import TaskRow
from tasks.models.workflows import DelegationRow, MemberRow
from tasks.queries import workflows
from tasks.rules.access import COMMAND_LINE
from tasks.rules.units import UNIT
from tasks.services import agent_lifecycle, erasure
from tasks.services.rebuild import rebuild
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db


def pk(task_id):
    return TaskRow.objects.get(a2a_id=task_id).pk


def stored():
    derive.catch_up()
    return set(MemberRow.objects.values_list("root__a2a_id", "task__a2a_id", "parent__a2a_id", "depth"))


def delegate(*pairs):
    """Each pair is two tasks of one letter. They start in the order of the alphabet."""
    send(*(ev.task(name, at=ord(name), id=name) for name in {*"".join(pairs)}))
    send(*(ev.delegated(parent, task, at=200) for parent, task in pairs))


def test_a_task_alone_has_no_row_and_is_its_own_workflow():
    send(ev.task("a", at=0), ev.spend("a", "2", at=1), ev.delegated("a", "unheard", at=2))
    assert stored() == set()
    assert workflows.roots_of([pk("a")]) == {pk("a"): [pk("a")]}
    assert workflows.members(pk("a"), None) == [(pk("a"), pk("a"), None, 0)]
    total = workflows.totals([pk("a")], None)[pk("a")]
    assert (total.tasks, total.spend, total.unknown, total.at_least) == (1, {"USD": 2 * UNIT}, 1, True)
    send(ev.task("unheard", at=3))
    assert stored() == {("a", "a", None, 0), ("a", "unheard", "a", 1)}


def test_a_task_with_two_parents_is_once_in_each_workflow():
    delegate("ab", "ac", "bd", "cd", "zd")
    assert sorted((root, depth) for root, task, _, depth in stored() if task == "d") == [("a", 2), ("z", 1)]


def test_a_circle_begins_at_its_earliest_task_until_another_delegates_to_it():
    delegate("bc", "cb", "ca")
    assert stored() == {("b", "b", None, 0), ("b", "c", "b", 1), ("b", "a", "c", 2)}
    delegate("zc")
    assert stored() == {("z", "z", None, 0), ("z", "c", "z", 1), ("z", "b", "c", 2), ("z", "a", "c", 2)}


def test_a_new_delegate_leaves_the_other_rows_alone():
    delegate("ab", "bc")
    derive.catch_up()
    delegate("ad")
    EdgeRow.objects.filter(named_id="d").update(target=pk("d"))
    assert derived.update([pk("a")]) == {pk("d")}


@pytest.mark.parametrize("seed", range(4))
def test_delegations_that_come_and_go_leave_what_a_recount_finds(seed):
    chance = random.Random(seed)
    send(*(ev.task(name, at=chance.randrange(4)) for name in "abcdefg"))
    pks = [pk(name) for name in "abcdefg"]
    for number in range(40):
        edges = list(EdgeRow.objects.values_list("pk", flat=True))
        EdgeRow.objects.filter(pk__in=[edge for edge in edges if chance.random() < 0.2]).delete()
        for extra in range(chance.randrange(4)):
            parent, task = chance.sample(pks, 2)
            EdgeRow.objects.create(task_id=parent, target_id=task, number=4 * number + extra, delegated_at=0)
        derived.update(pks)
        found = set(MemberRow.objects.values_list("task", "root", "parent", "depth"))
        assert {row[0] for row in found} == {
            pk for pair in EdgeRow.objects.values_list("task", "target") for pk in pair
        }
        derived.recount()
        assert found == set(MemberRow.objects.values_list("task", "root", "parent", "depth"))


def test_a_limited_reader_sees_neither_the_tasks_nor_the_spend_of_others():
    send(ev.task("a", at=0), ev.spend("a", "1", at=1), ev.delegated("a", "b", to_agent="other", at=1))
    send(ev.task("b", at=2), ev.spend("b", "5", at=3), ev.delegated("b", "c", to_agent="worker", at=3), agent="other")
    send(ev.task("c", at=4), ev.spend("c", "2", currency="EUR", at=5), ev.status("c", "completed", at=6))
    derive.catch_up()
    a, mine = pk("a"), frozenset(["worker"])
    whole, limited = workflows.totals([a], None)[a], workflows.totals([a], mine)[a]
    assert (whole.spend, whole.running, whole.at_least) == ({"USD": 6 * UNIT, "EUR": 2 * UNIT}, 2, False)
    assert (limited.spend, limited.hidden, limited.at_least) == ({"USD": UNIT, "EUR": 2 * UNIT}, 1, True)
    assert workflows.members(a, mine) == [(a, a, None, 0), (pk("c"), a, a, 2)]


def test_a_rebuild_repairs_members_and_spend():
    delegate("ab", "bc")
    send(ev.spend("a", "1", at=300), ev.spend("a", "2", at=250))
    right = stored()
    MemberRow.objects.update(depth=7)
    SpendRow.objects.update(currency="XXX")
    rebuild()
    assert stored() == right
    assert list(SpendRow.objects.values_list("task", "currency", "amount")) == [(pk("a"), "USD", 3 * UNIT)]


def test_an_upgrade_fills_in_members_and_spend():
    delegate("ab", "bc")
    send(ev.spend("a", "1", at=300), ev.spend("b", "0", at=300))
    right = stored(), set(SpendRow.objects.values_list("task", "currency", "amount"))
    for model in (DelegationRow, MemberRow, SpendRow):
        model.objects.all().delete()
    migration = import_module("tasks.migrations.0008_workflows")
    migration.queue_delegations(apps, connection.schema_editor())
    migration.copy_spend(apps, connection.schema_editor())
    assert (stored(), set(SpendRow.objects.values_list("task", "currency", "amount"))) == right


def test_a_rename_joins_a_workflow_and_erasure_and_removal_keep_it():
    send(ev.task("a", at=0), ev.delegated("a", "b", to_agent="new", at=1))
    send(ev.task("b", at=2), ev.spend("b", "5", at=3), agent="old")
    assert stored() == set()
    agent_lifecycle.rename(COMMAND_LINE, "old", "new")
    assert stored() == (right := {("a", "a", None, 0), ("a", "b", "a", 1)})
    for agent, task in (("worker", "a"), ("new", "b")):
        erasure.erase(COMMAND_LINE, agent, task, "Asked to")
    agent_lifecycle.remove(COMMAND_LINE, "new")
    assert stored() == right
    assert (
        workflows.totals([pk("a")], None)[pk("a")].spend == {"USD": SpendRow.objects.get().amount} == {"USD": 5 * UNIT}
    )
