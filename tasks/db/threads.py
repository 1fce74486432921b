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
    def run() -> T:
        try:
            return work(*args, **kwargs)
        finally:
            release_connection()

    return await asyncio.get_running_loop().run_in_executor(_pool, run)


def release_connection() -> None:
    """Hand PostgreSQL's connection back to the pool, which replaces broken ones. SQLite's is kept, with its cache."""
    if postgres() or connection.errors_occurred:
        connection.close()
