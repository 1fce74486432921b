"""Locks that all processes share. Each is released when its holder dies."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from zlib import crc32

from django.db import connection, transaction
from filelock import FileLock, Timeout

from tasks.db.sql import postgres, select

RETRY = 0.01  # seconds between tries


@contextmanager
def try_lock(name: str) -> Iterator[bool]:
    """Yields whether the lock was acquired. Does not wait."""
    if postgres():
        [(mine,)] = select("SELECT pg_try_advisory_lock(%s)", crc32(name.encode()))
        try:
            yield mine
        finally:
            if mine:
                select("SELECT pg_advisory_unlock(%s)", crc32(name.encode()))
        return
    file = FileLock(f"{connection.settings_dict['NAME']}.{name}.lock", blocking=False)
    with suppress(Timeout):
        file.acquire()
    try:
        yield file.is_locked
    finally:
        file.release()


@contextmanager
def lock(name: str) -> Iterator[None]:
    while True:
        with try_lock(name) as mine:
            if mine:
                yield
                return
        time.sleep(RETRY)


@contextmanager
def serialized(name: str) -> Iterator[None]:
    """A transaction that waits for others of the same name. On SQLite every transaction does so anyway."""
    with transaction.atomic():
        if postgres():
            select("SELECT pg_advisory_xact_lock(%s)", crc32(name.encode()))
        yield
