"""What a task is missing because an agent's name was spelt in two ways."""

from typing import NamedTuple

from tasks.queries import agents
from tasks.queries.visibility import task_rows
from tasks.rules.access import Scope
from tasks.rules.lookalikes import likeness
from tasks.rules.task import Task

_MOST_LINKS = 200


class Near(NamedTuple):
    spelt: str  # the agent's name as this task has it
    agent: str  # a name that is nearly the same
    id: str  # the task id that both have
    own: bool  # it is this task's own id, and not one that it refers to


def near_tasks(task: Task, scope: Scope) -> list[Near]:
    """Tasks that would be this one, or one that it refers to, but for the spelling of the agent's name."""
    links = list(task.links.values())[:_MOST_LINKS]
    wanted = [(task.agent, task.id), *((link.agent, link.task_id) for link in links if link.agent)]
    known: dict[str, list[str]] = {}
    for name in agents.names(scope):
        known.setdefault(likeness(name), []).append(name)
    near = [
        Near(spelt, other, id, (spelt, id) == (task.agent, task.id))
        for spelt, id in dict.fromkeys(wanted)
        for other in known.get(likeness(spelt), ())
        if other != spelt
    ]
    if not near:
        return []
    rows = task_rows(scope).filter(agent__name__among={n.agent for n in near}, a2a_id__among={n.id for n in near})
    stored = set(rows.values_list("agent__name", "a2a_id"))
    return [each for each in near if (each.agent, each.id) in stored][:5]
