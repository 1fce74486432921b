import pytest

from tasks.models.agents import Agent
from tasks.models.derived import ChargeRow
from tasks.models.log import TaskRow
from tasks.queries.tasks import task_named
from tasks.queries.visibility import visible_to
from tasks.rules.refusals import NOT_FOUND, Refused
from tests.support import events as ev
from tests.support.recording import send


@pytest.fixture(autouse=True)
def two_agents(db):
    send(*(ev.spend("t", "1.00", agent=agent) for agent in ("worker", "secret")))


@pytest.mark.parametrize(
    ("model", "name"), [(Agent, "name"), (TaskRow, "agent__name"), (ChargeRow, "task__agent__name")]
)
@pytest.mark.parametrize(
    ("scope", "seen"), [(None, {"worker", "secret"}), (frozenset({"worker"}), {"worker"}), (frozenset(), set())]
)
def test_rows_are_visible_if_their_agent_is(model, name, scope, seen):
    assert set(visible_to(scope, model.objects).values_list(name, flat=True)) == seen


def test_a_hidden_task_is_refused_like_one_that_does_not_exist():
    scope, refusals = frozenset({"worker"}), set()
    assert task_named(scope, "worker", "t").task.agent == "worker"
    for agent, task_id in (("secret", "t"), ("worker", "none")):
        with pytest.raises(Refused) as refusal:
            task_named(scope, agent, task_id)
        assert refusal.value.status == NOT_FOUND
        refusals.add(str(refusal.value))
    assert len(refusals) == 1
