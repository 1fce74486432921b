"""Reads an agent's answers as events, and records them."""

import asyncio
import time
from collections.abc import Sequence

from django.conf import settings

from tasks.agents.failures import NoAnswer
from tasks.clock import now
from tasks.db.threads import in_thread
from tasks.eventlog import health
from tasks.eventlog.record import Batch, own_event
from tasks.eventlog.writer import writer
from tasks.models.agents import Agent
from tasks.queries import tracking
from tasks.rules.events import CLIENT, PUSH, REPORTER, STREAM, TERMINAL, Event, Snapshot, Status
from tasks.rules.task import Task
from tasks.rules.units import Time
from tasks.wire.errors import BadEvent, Note
from tasks.wire.events import read_event

HOLD_SECONDS = 1.0
_HOLD_STEP = 0.1
_SLOW_TO_READ = 256 * 1024


async def read(agent: Agent, answer: bytes, source: str, task_id: str | None) -> Event:
    """An answer as an event. It may speak only for this agent and, if one is named, this task."""
    notes: list[Note] = []

    def parse() -> Event:
        event = read_event(answer, source=source, agent=agent.name, limits=settings.LIMITS, notes=notes)
        if event.agent not in (agent.name, *agent.former_names):
            raise BadEvent("names another agent", "agent")
        if task_id is not None and event.task_id not in (task_id, None):
            raise BadEvent("is about another task than the one asked about")
        return event

    try:
        event = parse() if len(answer) < _SLOW_TO_READ else await asyncio.to_thread(parse)
    except BadEvent as error:
        health.refused(agent.name, error)
        raise NoAnswer(f"The agent's answer could not be read: {error}.") from None
    for note in notes:
        if note.lost:
            health.refused(agent.name, note.text)
    return event


async def read_snapshot(agent: Agent, answer: bytes, source: str, task_id: str, asked: Time | None) -> Batch:
    """`asked` is when the question was put. None for an answer that may lack parts of the task."""
    received = now()
    event = await read(agent, answer, source, task_id)
    if type(event.body) is not Snapshot:
        raise NoAnswer("The agent's answer is not a task.")
    return Batch([event], received, asked=asked)


def state_in(events: Sequence[Event]) -> str | None:
    """The last state that they report, unless an end came before it."""
    states = [event.body.state for event in events if isinstance(event.body, Status | Snapshot)]
    return next((state for state in states if state in TERMINAL), states[-1] if states else None)


async def record(batch: Batch) -> None:
    receipt = await asyncio.wrap_future(writer.submit(batch))
    agent = batch.events[0].agent
    health.heard(agent, batch.events[0].source)
    for _, error in receipt.refused:
        health.refused(agent, error)


async def record_not_found(agent: Agent, task_id: str, asked_at: Time) -> None:
    """Once for each loss. It is timed by the question, so that whatever was heard meanwhile clears it."""
    task = await in_thread(tracking.known, agent.pk, task_id)
    if task and task.ended_at is None and task.lost_at is None and not task.is_bare_message:
        event = own_event(agent.name, task_id, {"taskNotFound": {}})
        if (task.last_at or 0) <= asked_at:
            await asyncio.wrap_future(writer.submit(Batch([event], asked_at)))


async def record_snapshot(agent: Agent, snapshot: Batch, streamed: bool) -> None:
    await wait_for_live_source(agent, snapshot, streamed)
    await record(snapshot)


async def wait_for_live_source(agent: Agent, snapshot: Batch, streamed: bool) -> None:
    """A reply or a poll can overtake a live source, so an end waits a moment for that source's own.

    `streamed`: a stream may be open. The log cannot tell until the stream has said something new.
    """
    if state_in(snapshot.events) in TERMINAL:
        deadline, task_id = time.monotonic() + HOLD_SECONDS, snapshot.events[0].task_id or ""
        while (left := deadline - time.monotonic()) > 0:
            if not has_live_source(await in_thread(tracking.known, agent.pk, task_id), streamed):
                break
            await asyncio.sleep(min(_HOLD_STEP, left))


def has_live_source(task: Task | None, streamed: bool = False) -> bool:
    """Whether a live source may still report on the task."""
    if task is None or task.ended_at is not None:
        return False
    streamed = streamed or STREAM in task.sources or CLIENT in task.sources
    return REPORTER in task.sources or PUSH in task.sources or (streamed and task.stream_closed_at is None)
