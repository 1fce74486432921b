"""Sends one request of the outbox once, and records the result."""

import json
from contextlib import suppress
from typing import TYPE_CHECKING

from tasks.agents import recording
from tasks.agents.failures import CallFailed, ErrorResponse, NoAnswer, NotFound, Unreachable, quoted
from tasks.clock import now
from tasks.db.threads import in_thread
from tasks.eventlog.record import Batch
from tasks.models.outbox import Result
from tasks.rules.events import POLL, REPLY, TERMINAL, Message
from tasks.services import dispatch
from tasks.services.dispatch import Claim

if TYPE_CHECKING:
    from tasks.agents.client import Client

_TIMEOUT = 60  # seconds. CancelTask blocks until the task ends, and goes through even if we hang up.
_TIMEOUT_WHEN_BUSY = 5
_MOST_PAGES = 20
_RESULTS = {Unreachable: Result.UNREACHABLE, NotFound: Result.NOT_FOUND, ErrorResponse: Result.REFUSED}


async def is_reachable(claim: Claim, client: "Client") -> bool:
    """Without the agent's card nothing is sent, and that is the result of the try."""
    try:
        await client.connect()
    except CallFailed as failure:
        again = isinstance(failure, Unreachable)
        await in_thread(dispatch.finish, claim.attempt, _result_of(failure), str(failure), again, sent=False)
        return False
    return True


async def send_cancel(claim: Claim, client: "Client") -> None:
    attempt, agent, task_id = claim.attempt, claim.agent, claim.task_id
    if attempt.in_doubt and await _poll_state(claim, client) in TERMINAL:
        detail = "The dashboard stopped before an answer was recorded, and the task has ended since."
        await in_thread(dispatch.finish, attempt, Result.NO_ANSWER, detail)
        return
    if not await in_thread(dispatch.is_wanted, attempt):  # Reading the card, or that poll, may have taken a while.
        await in_thread(dispatch.finish, attempt, *dispatch.after_the_end(attempt), sent=False)
        return
    metadata = {"reason": attempt.reason, "taskwake": {"requestId": attempt.request_id}}
    timeout = min(max(agent.cancel_limit, 1), _TIMEOUT_WHEN_BUSY if claim.others_waiting else _TIMEOUT)
    try:
        asked = now()
        answer = await client.cancel_task(task_id, metadata, timeout)
        reply = await recording.read_snapshot(agent, answer, REPLY, task_id, asked)
    except Unreachable as failure:
        await in_thread(dispatch.finish, attempt, Result.UNREACHABLE, str(failure), again=True, sent=False)
    except CallFailed as failure:
        doubt = " The request may still take effect." * isinstance(failure, NoAnswer)
        await in_thread(dispatch.finish, attempt, _result_of(failure), f"{failure}{doubt}")
        if not claim.others_waiting:  # Waiting requests go first. The watcher polls every pending cancel.
            await _poll_state(claim, client)
    else:
        # In this order, so that a second click finds either the attempt open or the task ended.
        await recording.record_snapshot(agent, reply, streamed=agent.watch)
        await in_thread(dispatch.finish, attempt, Result.ACCEPTED, _describe_reply(recording.state_in(reply.events)))


async def send_message(claim: Claim, client: "Client") -> None:
    attempt = claim.attempt
    message = json.loads(attempt.message)
    try:
        # SDKs start a second task for a repeated message id, so look for the first before sending again.
        answer = await _started_by(claim, client, message.get("contextId", "")) if attempt.in_doubt else None
    except (Unreachable, NoAnswer) as failure:
        await in_thread(dispatch.finish, attempt, Result.NO_ANSWER, str(failure), again=True)
        return
    except CallFailed:
        answer = None
        if attempt.tries > 1:  # Only a person's `send_again`, which counts from one, may take the risk.
            detail = "The message may have arrived. The agent cannot be asked, so it is not sent a second time."
            await in_thread(dispatch.finish, attempt, Result.NO_ANSWER, detail)
            return
    try:
        event = await recording.read(claim.agent, answer or await client.send_message(message, _TIMEOUT), REPLY, None)
    except CallFailed as failure:
        again = isinstance(failure, Unreachable | NoAnswer)
        await in_thread(dispatch.finish, attempt, _result_of(failure), str(failure), again)
    else:
        said = f"The agent answered: {quoted(event.body.text)}" if type(event.body) is Message else ""
        await in_thread(dispatch.accept_message, attempt, Batch([event]), said or "The agent started a task.")


async def _started_by(claim: Claim, client: "Client", context_id: str) -> bytes | None:
    """The task that an earlier try started. Raises when that cannot be found out."""
    if task_id := await in_thread(dispatch.task_with_message, claim.attempt):
        return await client.get_task(task_id)
    token, all_show_history = "", True
    for _ in range(_MOST_PAGES):
        page = await client.list_tasks(50, token, context_id, history=True)
        for listed in page.tasks:
            event = await recording.read(claim.agent, listed.raw, POLL, listed.id)
            sent = [fact.id for fact in event.carried if type(fact) is Message and fact.role == "user"]
            if claim.attempt.request_id in sent:
                return await client.get_task(listed.id)
            all_show_history &= bool(sent)
        if not (token := page.next):
            break
    if token or not all_show_history:
        raise ErrorResponse("The agent's list of tasks does not settle it.")
    return None


async def _poll_state(claim: Claim, client: "Client") -> str | None:
    """Ask what state the task is in, and record the answer."""
    with suppress(CallFailed):
        asked = now()
        answer = await client.get_task(claim.task_id)
        snapshot = await recording.read_snapshot(claim.agent, answer, POLL, claim.task_id, asked)
        await recording.record_snapshot(claim.agent, snapshot, streamed=claim.agent.watch)
        return recording.state_in(snapshot.events)
    return None


def _result_of(failure: CallFailed) -> str:
    return next((result for kind, result in _RESULTS.items() if isinstance(failure, kind)), Result.NO_ANSWER)


def _describe_reply(state: str | None) -> str:
    if state == "canceled":
        return "The agent answered that the task is canceled."
    if state in TERMINAL:
        return f"The agent took the request, but answered that the task is {state}, not canceled."
    return f"The agent took the request, and answered that the task had not stopped yet ({state})."
