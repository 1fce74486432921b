from tasks.models.agents import Agent
from tasks.queries.access import live_tokens
from tasks.rules.access import COMMAND_LINE
from tasks.services import agents
from tests.actions.walk import Action
from tests.support import events as ev
from tests.support.recording import report, send


def an_unused_agent():
    agents.add(COMMAND_LINE, "worker", url="http://127.0.0.1:9")  # No job runs, so nothing is sent.


def an_agent_with_a_task():
    an_unused_agent()
    send(ev.task("t1", at=0))


def state():
    tokens = live_tokens().filter(role="ingest").values_list("agents", flat=True)
    return list(Agent.objects.values_list("name", "url", "retired")), list(tokens), list(report())


def removal(name, prepare):
    return Action(
        name,
        "agent.remove",
        prepare,
        lambda browser: browser.submit("/agents/remove?agent=worker"),
        lambda script: script.post("agents/remove", agent="worker"),
        state,
        role="admin",
    )


ACTIONS = [
    Action(
        "rename an agent",
        "agent.rename",
        an_agent_with_a_task,
        lambda browser: browser.submit("/agents/rename?agent=worker", name="writer"),
        lambda script: script.post("agents/rename", agent="worker", newName="writer"),
        state,
        role="admin",
    ),
    removal("delete an agent", an_unused_agent),
    removal("retire an agent", an_agent_with_a_task),
]
