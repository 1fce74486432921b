"""Simulated model calls, reported as any agent can report them: with `call` events in a status update's metadata."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from a2a.types import TaskState

from tasks.demo.worker import Job, Stopped

MODEL = "claude-sonnet-4-5"  # Only its list price is used.
BYTES_A_TOKEN = 4
HANGING_UP = 0.2  # seconds from a cancel to the end of a call that it aborts, at any pace


class Call:
    def __init__(self, job: Job, input_tokens: int) -> None:
        self._job, self._input, self._output = job, input_tokens, 0
        self._facts = {"callId": uuid.uuid4().hex, "model": MODEL}

    async def generate(self, tokens: int, seconds: float) -> None:
        await self._job.wait(seconds)
        self._output += tokens

    async def stream(self, tokens: int, seconds: float) -> None:
        """Like `generate`, but a cancel aborts the call."""
        try:
            await asyncio.wait_for(self._job.cancel_arrived.wait(), self._job.seconds(seconds))
        except TimeoutError:
            self._output += tokens
            return await self.report("inFlight")
        await self.report("inFlight")
        await asyncio.sleep(HANGING_UP)
        self._output += round(tokens * HANGING_UP / seconds)
        raise Stopped

    async def report(self, state: str) -> None:
        size = {"input": self._input * BYTES_A_TOKEN, "output": self._output * BYTES_A_TOKEN}
        body: dict[str, Any] = self._facts | {"taskId": self._job.id, "state": state, "size": size}
        if state == "finished":  # A provider says what a call used only at its end.
            body["tokens"] = {"input": self._input, "output": self._output}
        await self._job.updater.update_status(TaskState.TASK_STATE_WORKING, metadata={"taskwake": {"call": body}})


@asynccontextmanager
async def model_call(job: Job, input_tokens: int) -> AsyncIterator[Call]:
    call = Call(job, input_tokens)
    await call.report("inFlight")
    try:
        yield call
    except Stopped:
        await call.report("aborted")
        raise
    await call.report("finished")
