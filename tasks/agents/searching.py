"""Looks for the task that a message may have started."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from tasks.agents import recording
from tasks.agents.failures import CallFailed, NoAnswer, TooLarge, Unreachable
from tasks.db.threads import in_thread
from tasks.eventlog.record import Batch
from tasks.models.agents import Agent
from tasks.models.outbox import Attempt
from tasks.rules.events import POLL, REPLY, Event, Message
from tasks.services import dispatch
from tasks.services.dispatch import Found

if TYPE_CHECKING:
    from tasks.agents.client import Client

_PAGE = 50
_MOST_PAGES = 20
_NEWEST_PAGES = 4


class Search(NamedTuple):
    found: Found | None = None
    complete: bool = False  # The agent's whole list was read, and each task in it showed its request.


async def search(agent: Agent, client: "Client", messages: Sequence[Attempt]) -> Search:
    """Among the tasks that are known, then in the agent's list. Raises if asking later may settle it."""
    for attempt in messages:
        if task_id := await in_thread(dispatch.task_with_message, attempt):
            return Search(Found(attempt, task_id))
    contexts = {json.loads(attempt.message or "{}").get("contextId", "") for attempt in messages}
    context_id = contexts.pop() if len(contexts) == 1 else ""
    try:
        listed = await _in_list(agent, client, messages, context_id, _MOST_PAGES)
        if listed.found or not context_id:
            return listed
        # An agent may put the task in a context of its own choosing.
        return listed._replace(found=(await _in_list(agent, client, messages, "", _NEWEST_PAGES)).found)
    except CallFailed as failure:
        if _is_temporary(failure):
            raise
        return Search()


async def _in_list(agent: Agent, client: "Client", messages: Sequence[Attempt], context_id: str, pages: int) -> Search:
    token, complete = "", True
    for _ in range(pages):
        page = await client.list_tasks(_PAGE, token, context_id, history=True)
        for listed in page.tasks:
            try:
                event = await recording.read(agent, listed.raw, POLL, listed.id)
            except NoAnswer:  # One unreadable task must not hide the others.
                complete = False
                continue
            sent = [fact.id for fact in event.carried if type(fact) is Message and fact.role == "user"]
            if attempt := next((attempt for attempt in messages if attempt.request_id in sent), None):
                return Search(Found(attempt, listed.id, Batch([await _whole(agent, client, listed.id) or event])))
            complete &= bool(sent)
        if not (token := page.next):
            return Search(complete=complete)
    return Search()


async def _whole(agent: Agent, client: "Client", task_id: str) -> Event | None:
    """A list leaves the artifacts out."""
    try:
        answer = await client.get_task(task_id)
    except CallFailed as failure:
        if _is_temporary(failure):
            raise
        return None
    try:
        return await recording.read(agent, answer, REPLY, task_id)
    except NoAnswer:
        return None


def _is_temporary(failure: CallFailed) -> bool:
    return isinstance(failure, Unreachable | NoAnswer) and not isinstance(failure, TooLarge)
