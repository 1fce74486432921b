"""A stopped job may leave work on the store's threads. It must end before the database is taken from the test."""

import asyncio
import threading

import pytest

from tasks.db.threads import in_thread
from tasks.models.outbox import Lease


@pytest.fixture(scope="module")
def answers():
    yield (given := [])
    assert given == [0] * 1000


def test_work_whose_caller_was_canceled_keeps_the_database_to_its_end(transactional_db, answers):
    began, abandoned = threading.Event(), threading.Event()

    def work():
        began.set()
        abandoned.wait(45)
        answers.extend(Lease.objects.count() for _ in range(1000))

    async def abandon():
        caller = asyncio.create_task(in_thread(work))
        assert await asyncio.to_thread(began.wait, 45)
        caller.cancel()

    asyncio.run(abandon())
    abandoned.set()
