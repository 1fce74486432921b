"""Records a task's references, declarations and delegations as links to other tasks."""

from collections.abc import Iterator

from tasks.rules.events import Consumed, Delegated, Event, Message
from tasks.rules.task import Link, Task
from tasks.rules.trail import Trail
from tasks.rules.units import Time


def may_name(event: Event) -> bool:
    """False for most events, and far quicker than `named`."""
    return bool(event.carried) or type(event.body) in (Message, Consumed, Delegated)


def named(event: Event) -> Iterator[str]:
    """The key in `Task.links` of each task that an event names."""
    for fact in (event.body, *event.carried):
        if type(fact) is Message:
            yield from (_key(None, task_id) for task_id in fact.references)
            yield from (_key(use.agent, use.task_id) for use in fact.consumed)
        elif type(fact) is Consumed or type(fact) is Delegated:
            yield _key(fact.agent, fact.task_id)


def read_message(task: Task, message: Message, at: Time, trail: Trail) -> None:
    for task_id in message.references:
        if (link := _link(task, None, task_id)) and link.referenced_at is None:
            link.referenced_at = at
            _changed(link, trail)
    for use in message.consumed:
        declare(task, use, at, trail)


def declare(task: Task, use: Consumed, at: Time, trail: Trail) -> None:
    if link := _link(task, use.agent, use.task_id):
        if use.artifact_id is not None and use.artifact_id not in link.declared:
            link.declared[use.artifact_id] = at
            _changed(link, trail)
        if use.resumes and link.resumed_at is None:
            link.resumed_at = at
            _changed(link, trail)


def delegate(task: Task, delegation: Delegated, at: Time, trail: Trail) -> None:
    if (link := _link(task, delegation.agent, delegation.task_id)) and link.delegated_at is None:
        link.delegated_at = at
        _changed(link, trail)


def _key(agent: str | None, task_id: str) -> str:
    return f":{task_id}" if agent is None else f"{len(agent)}:{agent}{task_id}"


def _link(task: Task, agent: str | None, task_id: str) -> Link | None:
    if task_id == task.id and agent in (None, task.agent, *task.agent_names):
        return None
    return task.links.setdefault(_key(agent, task_id), Link(len(task.links), task_id, agent))


def _changed(link: Link, trail: Trail) -> None:
    trail.links[link.number] = link
    trail.notable = True
