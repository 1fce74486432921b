"""Follows one task to its end: by its stream where that is safe, and by GetTask whenever there is doubt."""

import asyncio
import time
from typing import TYPE_CHECKING

from tasks.agents import jobs, recording, streams
from tasks.agents.failures import CallFailed, NoAnswer, NotFound, TooLarge, Unreachable
from tasks.clock import now
from tasks.db import wakeup
from tasks.db.threads import in_thread
from tasks.eventlog import health
from tasks.queries import tracking
from tasks.queries.tracking import PollReason
from tasks.rules import lifecycle
from tasks.rules.events import POLL, REPORTER, STREAM, TERMINAL
from tasks.rules.task import Task
from tasks.rules.units import SECOND, Time
from tasks.services.tracking import PollResult

if TYPE_CHECKING:
    from tasks.agents.client import Client

_STREAMING_STATES = ("submitted", "working")
_GOOD_STREAM_SECONDS = 30
_CALLS_AT_ONCE = 8
_POLLS_A_SECOND = 25  # of one agent, in the ordinary course
_LONGEST_PAUSE = 300  # seconds between questions about a task that is merely silent
_BYTES_A_SECOND = 100_000  # of one task's snapshots, each of which is kept in the log if it differs


class FollowerGroup:
    """What the followers of one agent's tasks share."""

    def __init__(self, client: "Client") -> None:
        self.client = client
        self.followers: dict[str, Follower] = {}
        self.unsaved_polls: dict[str, PollResult] = {}
        # Two queues, so that a new task or an operator's question does not wait behind routine polls.
        self.urgent, self.routine = asyncio.Semaphore(_CALLS_AT_ONCE), asyncio.Semaphore(_CALLS_AT_ONCE)


class Follower:
    open_streams = 0  # in this process

    def __init__(self, group: FollowerGroup, task_id: str, urgent: bool) -> None:
        self.id, self.polled = task_id, asyncio.Event()
        self.listed: bytes | None = None  # what ListTasks last said of it
        self.lacked: Time | None = None  # when a list was asked for that did not yet show its latest status
        self.stream: asyncio.Task[None] | None = None
        self._group, self._agent = group, group.client.agent
        self._reason: PollReason | None = None
        self._woken, self._urgent, self._leaving = asyncio.Event(), urgent, False
        self._answered: Time | None = None
        self._polled_at, self._failures, self._problem = now(), 0, ""
        self._lost, self._live, self._size = False, False, 0
        self._stream_after, self._short_streams = 0.0, 0

    def update(self, reason: PollReason | None) -> None:
        """Take the current reason to poll the task. None: there is no longer one."""
        old, self._reason = self._reason, reason
        self._leaving = reason is None and (old is not None or self._leaving)
        if reason and reason.asked_at not in (None, self._answered):
            self._urgent = True
        if reason and reason.stream_closed and not (old and old.stream_closed) and not self._failures:
            self._urgent = True
        if self._leaving or self._urgent or (reason and (not old or reason.pending_since != old.pending_since)):
            self._woken.set()

    def status_changed(self) -> None:
        if not self._live and self.stream is None:
            self._urgent = True
            self._woken.set()

    async def run(self) -> None:
        try:
            await self._follow()
        finally:
            self.polled.set()
            if self.stream:
                await jobs.stop([self.stream])

    async def _follow(self) -> None:
        task = await self._known()
        if task and task.ended_at is not None and not self._urgent:
            return
        if task and lifecycle.is_stopped(task) and self._reason is None and not await self._listed_as_ended():
            return
        if task and task.ended_at is None and STREAM in task.sources and task.stream_closed_at is None:
            await streams.record_closed(self._agent, self.id)  # The process that held the stream died.
            task = await self._known()
        self._live = recording.has_live_source(task)
        silent = self._reason and self._reason.only_silent_since is not None
        if not (silent or self._may_stream()):  # Only a cancel is pending: its own reply may make asking needless.
            await self._wait_until_due()
        while not self._leaving:
            state = await self._poll()
            self.polled.set()
            if state in TERMINAL or (self._lost and self._reason is None):
                return
            if state in _STREAMING_STATES and self.stream is None:
                await self._subscribe()
            await self._wait_until_due()
        await self._take_final_snapshot()

    async def _take_final_snapshot(self) -> None:
        """Another source reported the end. Content that we joined in mid-stream is still unverified."""
        task = await self._known()
        if task and task.ended_at is not None and self._size:
            if self.stream:
                await asyncio.wait([self.stream], timeout=recording.HOLD_SECONDS)
            await self._poll()

    async def _poll(self) -> str | None:
        asked = self._reason.asked_at if self._reason else None
        queue = self._group.urgent if self._urgent else self._group.routine
        self._urgent, self._answered = False, asked
        async with queue:
            began = now()
            try:
                state = await self._record(await self._group.client.get_task(self.id), began)
                problem, self._failures, self._lost = "", 0, False
            except CallFailed as failure:
                problem, self._failures, self._lost = str(failure), self._failures + 1, isinstance(failure, NotFound)
                if isinstance(failure, TooLarge):
                    health.refused(self._agent.name, failure)
                state = await self._fall_back_on_the_list(failure)
                if isinstance(failure, NotFound) and state is None:
                    await recording.record_not_found(self._agent, self.id, began)
        self._polled_at, reason = now(), self._reason
        if reason and (problem != self._problem or problem or reason.pending_since or reason.followed or asked):
            self._group.unsaved_polls[self.id] = PollResult(self._agent.pk, self.id, self._polled_at, problem, asked)
        self._problem = problem
        return state

    async def _record(self, answer: bytes, asked: Time | None = None) -> str | None:
        snapshot = await recording.read_snapshot(self._agent, answer, POLL, self.id, asked)
        snapshot.lacked = self.lacked
        state = recording.state_in(snapshot.events)
        await recording.wait_for_live_source(self._agent, snapshot, streamed=self.stream is not None)
        if self.stream and state in TERMINAL:
            await jobs.stop([self.stream])  # If it lags, it would append chunks that the snapshot has already.
        await recording.record(snapshot)
        self._size, self.listed = len(answer), None
        return state

    async def _fall_back_on_the_list(self, failure: CallFailed) -> str | None:
        """When the task cannot be had whole, its entry in the list at least has its state."""
        temporary = isinstance(failure, Unreachable | NoAnswer) and not isinstance(failure, TooLarge)
        if self.listed is None or temporary:
            return None
        try:
            return await self._record(self.listed)
        except CallFailed:
            self._lost = True
            return None

    async def _listed_as_ended(self) -> bool:
        try:
            return (
                recording.state_in([await recording.read(self._agent, self.listed or b"", POLL, self.id)]) in TERMINAL
            )
        except CallFailed:
            return False

    async def _wait_until_due(self) -> None:
        while not (self._urgent or self._leaving) and (left := self._due() - now()) > 0:
            await wakeup.wait(self._woken, left / SECOND)
        if self.stream and self.stream.done():
            stream, self.stream = self.stream, None
            stream.result()

    def _due(self) -> Time:
        reason, polled = self._reason or PollReason(), self._polled_at
        pending, heard = reason.pending_since, reason.last_at or polled
        if reason.only_silent_since is not None:
            least = min(tracking.ASK_AFTER, self._agent.stall_limit)
            pause = _clamp((polled - reason.only_silent_since) / SECOND / 2, least, _LONGEST_PAUSE)
            return polled + int(max(pause, len(self._group.followers) / _POLLS_A_SECOND) * SECOND)
        if self._failures:
            longest = 30 if pending and not self._lost else 600 if self._lost and not reason.followed else 60
            return polled + int(backoff(self._failures, longest) * SECOND)
        live = self._live or self.stream is not None
        seconds = poll_interval(
            quiet_for=(polled - heard) / SECOND,
            live=live,
            pending_for=None if pending is None else (polled - pending) / SECOND,
            followers=len(self._group.followers),
            size=self._size,
        )
        since = heard if live and pending is None and polled < heard <= now() else polled
        return since + int(seconds * SECOND)

    def _may_stream(self) -> bool:
        return self._agent.watch or bool(self._reason and self._reason.followed)

    async def _subscribe(self) -> None:
        if not self._may_stream() or time.monotonic() < self._stream_after:
            return
        task = await self._known()
        self._live = recording.has_live_source(task)
        if (task and REPORTER in task.sources) or not await streams.is_safe(self._group.client):
            return
        if Follower.open_streams < streams.most_streams():
            Follower.open_streams += 1
            self.stream = asyncio.create_task(streams.read_stream(self._group.client, self.id))
            began = time.monotonic()
            self.stream.add_done_callback(lambda _: self._stream_over(began))

    def _stream_over(self, began: float) -> None:
        Follower.open_streams -= 1
        self._short_streams = 0 if time.monotonic() - began > _GOOD_STREAM_SECONDS else self._short_streams + 1
        self._stream_after = time.monotonic() + (self._short_streams and backoff(self._short_streams, 300))
        self._urgent = True
        self._woken.set()

    async def _known(self) -> Task | None:
        return await in_thread(tracking.known, self._agent.pk, self.id)


def poll_interval(*, quiet_for: float, live: bool, pending_for: float | None, followers: int, size: int) -> float:
    """In seconds. `live`: a live source is reporting the task. `followers`: how many of its agent's are polled."""
    for_count, for_size = followers / _POLLS_A_SECOND, min(size / _BYTES_A_SECOND, 60)
    ordinary = max(_clamp(quiet_for / 2, 5, 60) if live else _clamp(quiet_for / 10, 1, 30), for_count, for_size)
    if pending_for is None:
        return ordinary
    return min(ordinary, max(_clamp(pending_for / 10, 2 if live else 0.5, 30), for_count / 4, for_size / 4))


def backoff(failures: int, longest: float) -> float:
    return min(2.0 ** min(failures - 1, 20), longest)


def _clamp(seconds: float, least: float, most: float) -> float:
    return min(max(seconds, least), most)
