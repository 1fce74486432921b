"""Follows one task to its end: by its stream where that is safe, and by GetTask whenever there is doubt."""

import asyncio
import time
from typing import TYPE_CHECKING

from tasks.agents import intake, pace, subscription
from tasks.agents.failures import CallFailed, NoAnswer, NotFound, TooLarge, Unreachable
from tasks.agents.stopping import stop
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
    from tasks.agents.watch import AgentWatch

_STREAMING_STATES = ("submitted", "working")
_GOOD_STREAM_SECONDS = 30


class Follower:
    open_streams = 0  # in this process

    def __init__(self, watch: "AgentWatch", task_id: str, urgent: bool) -> None:
        self.id, self.looked = task_id, asyncio.Event()
        self.listed: bytes | None = None  # what ListTasks last said of it
        self.stream: asyncio.Task[None] | None = None
        self._watch, self._agent = watch, watch.client.agent
        self._want: PollReason | None = None
        self._woken, self._urgent, self._leaving = asyncio.Event(), urgent, False
        self._answered: Time | None = None
        self._looked_at, self._failures, self._problem = now(), 0, ""
        self._lost, self._fed, self._size = False, False, 0
        self._stream_after, self._short_streams = 0.0, 0

    def update(self, want: PollReason | None) -> None:
        """Hear why the task is wanted, or that it no longer is."""
        old, self._want = self._want, want
        self._leaving = want is None and (old is not None or self._leaving)
        if want and want.asked_at not in (None, self._answered):
            self._urgent = True
        if want and want.stream_closed and not (old and old.stream_closed) and not self._failures:
            self._urgent = True
        if self._leaving or self._urgent or (want and (not old or want.pending_since != old.pending_since)):
            self._woken.set()

    def status_changed(self) -> None:
        if not self._fed and self.stream is None:
            self._urgent = True
            self._woken.set()

    async def run(self) -> None:
        try:
            await self._follow()
        finally:
            self.looked.set()
            if self.stream:
                await stop([self.stream])

    async def _follow(self) -> None:
        task = await self._known()
        if task and task.ended_at is not None and not self._urgent:
            return
        if task and lifecycle.is_stopped(task) and self._want is None and not await self._listed_as_ended():
            return
        if task and task.ended_at is None and STREAM in task.sources and task.stream_closed_at is None:
            await subscription.record_closed(self._agent, self.id)  # Its last owner did not live to say so.
            task = await self._known()
        self._fed = intake.is_fed(task)
        if not self._may_stream():  # Only a cancel is pending: its own reply may make asking needless.
            await self._wait_until_due()
        while not self._leaving:
            state = await self._look()
            self.looked.set()
            if state in TERMINAL or (self._lost and self._want is None):
                return
            if state in _STREAMING_STATES and self.stream is None:
                await self._subscribe()
            await self._wait_until_due()
        await self._take_final_snapshot()

    async def _take_final_snapshot(self) -> None:
        """Another source told of the end. Content that we joined in mid-stream is still unverified."""
        task = await self._known()
        if task and task.ended_at is not None and self._size:
            if self.stream:
                await asyncio.wait([self.stream], timeout=intake.HOLD_SECONDS)
            await self._look()

    async def _look(self) -> str | None:
        asked = self._want.asked_at if self._want else None
        turn = self._watch.urgent if self._urgent else self._watch.routine
        self._urgent, self._answered = False, asked
        async with turn:
            try:
                state = await self._record(await self._watch.client.get_task(self.id))
                problem, self._failures, self._lost = "", 0, False
            except CallFailed as failure:
                problem, self._failures, self._lost = str(failure), self._failures + 1, isinstance(failure, NotFound)
                if isinstance(failure, TooLarge):
                    health.refused(self._agent.name, failure)
                state = await self._fall_back_on_the_list(failure)
        self._looked_at, want = now(), self._want
        if want and (problem != self._problem or problem or want.pending_since or want.followed or asked):
            self._watch.looks[self.id] = PollResult(self._agent.pk, self.id, self._looked_at, problem, asked)
        self._problem = problem
        return state

    async def _record(self, answer: bytes) -> str | None:
        snapshot = await intake.read_snapshot(self._agent, answer, POLL, self.id)
        state = intake.state_in(snapshot.events)
        await intake.hold_an_end(self._agent, snapshot, streamed=self.stream is not None)
        if self.stream and state in TERMINAL:
            await stop([self.stream])  # If it lags, it would append chunks that the snapshot has already.
        await intake.record(snapshot)
        self._size, self.listed = len(answer), None
        return state

    async def _fall_back_on_the_list(self, failure: CallFailed) -> str | None:
        """When the task cannot be had whole, its entry in the list at least has its state."""
        passing = isinstance(failure, Unreachable | NoAnswer) and not isinstance(failure, TooLarge)
        if self.listed is None or passing:
            return None
        try:
            return await self._record(self.listed)
        except CallFailed:
            self._lost = True
            return None

    async def _listed_as_ended(self) -> bool:
        try:
            return intake.state_in([await intake.read(self._agent, self.listed or b"", POLL, self.id)]) in TERMINAL
        except CallFailed:
            return False

    async def _wait_until_due(self) -> None:
        while not (self._urgent or self._leaving) and (left := self._due() - now()) > 0:
            await wakeup.wait(self._woken, left / SECOND)
        if self.stream and self.stream.done():
            stream, self.stream = self.stream, None
            stream.result()

    def _due(self) -> Time:
        want, looked = self._want or PollReason(), self._looked_at
        pending, heard = want.pending_since, want.last_at or looked
        if self._failures:
            longest = 30 if pending and not self._lost else 600 if self._lost and not want.followed else 60
            return looked + int(pace.backoff(self._failures, longest) * SECOND)
        fed = self._fed or self.stream is not None
        seconds = pace.pause(
            quiet_for=(looked - heard) / SECOND,
            fed=fed,
            pending_for=None if pending is None else (looked - pending) / SECOND,
            crowd=len(self._watch.followers),
            size=self._size,
        )
        since = heard if fed and pending is None and looked < heard <= now() else looked
        return since + int(seconds * SECOND)

    def _may_stream(self) -> bool:
        return self._agent.watch or bool(self._want and self._want.followed)

    async def _subscribe(self) -> None:
        if not self._may_stream() or time.monotonic() < self._stream_after:
            return
        task = await self._known()
        self._fed = intake.is_fed(task)
        if (task and REPORTER in task.sources) or not await self._watch.streams_safely():
            return
        if Follower.open_streams < subscription.most_streams():
            Follower.open_streams += 1
            self.stream = asyncio.create_task(subscription.read_stream(self._watch.client, self.id))
            began = time.monotonic()
            self.stream.add_done_callback(lambda _: self._stream_over(began))

    def _stream_over(self, began: float) -> None:
        Follower.open_streams -= 1
        self._short_streams = 0 if time.monotonic() - began > _GOOD_STREAM_SECONDS else self._short_streams + 1
        self._stream_after = time.monotonic() + (self._short_streams and pace.backoff(self._short_streams, 300))
        self._urgent = True
        self._woken.set()

    async def _known(self) -> Task | None:
        return await in_thread(tracking.known, self._agent.pk, self.id)
