"""Database work for the event loop, kept off the one thread that Channels shares among its consumers."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import connection

from tasks.db.sql import postgres

P = ParamSpec("P")
T = TypeVar("T")

_pool = ThreadPoolExecutor(max_workers=4, thread_name_prefix="store")


async def in_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    return await in_pool(_pool, lambda: work(*args, **kwargs))


def in_pool(pool: ThreadPoolExecutor, work: Callable[[], T]) -> asyncio.Future[T]:
    def run() -> T:
        try:
            return work()
        finally:
            release_connection()

    return asyncio.get_running_loop().run_in_executor(pool, run)


def release_connection() -> None:
    """Hand PostgreSQL's connection back to the pool, which replaces broken ones. SQLite's is kept, with its cache."""
    if postgres() or connection.errors_occurred:
        connection.close()
