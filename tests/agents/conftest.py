import asyncio
import logging
import threading
from contextlib import ExitStack, suppress

import pytest

from tasks.agents import outbox, watcher
from tasks.agents.jobs import stop
from tasks.derived import derive
from tasks.eventlog.writer import writer
from tests.agents.scripted import Scripted


class Jobs:
    """The background jobs of one process, on a thread."""

    def __init__(self):
        self._thread = None

    def start(self):
        self._loop = asyncio.new_event_loop()
        self._work = self._loop.create_task(self._run())
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=[self._work])
        self._thread.start()
        return self

    def stop(self):
        if self._thread:
            self._loop.call_soon_threadsafe(self._work.cancel)
            self._thread.join()
            self._thread = None
            self._loop.run_until_complete(self._loop.shutdown_asyncgens())
            self._loop.close()
            self._work.result()

    async def _run(self):
        running = [asyncio.create_task(job()) for job in (outbox.run, watcher.run, derive.keep_up)]
        with suppress(asyncio.CancelledError):
            await asyncio.wait(running, return_when=asyncio.FIRST_EXCEPTION)
        await stop(running)
        for job in running:
            assert job.cancelled() or job.result()


@pytest.fixture
def new_jobs(transactional_db, caplog):
    with ExitStack() as stack:

        def start():
            jobs = Jobs().start()
            stack.callback(jobs.stop)
            return jobs

        yield start
    writer.close()
    assert not [entry.getMessage() for entry in caplog.get_records("call") if entry.levelno >= logging.ERROR]


@pytest.fixture
def jobs(new_jobs):
    return new_jobs()


@pytest.fixture
def new_scripted():
    with ExitStack() as stack:
        yield lambda: stack.enter_context(Scripted())


@pytest.fixture
def scripted(new_scripted):
    return new_scripted()
