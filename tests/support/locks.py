"""Work that is under way in another thread."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from django.db import connections

from tasks.db import locks


@contextmanager
def held_elsewhere(name):
    turn = locks.try_lock(name)
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(turn.__enter__).result()
        try:
            yield
        finally:
            thread.submit(turn.__exit__, None, None, None).result()
            thread.submit(connections.close_all).result()
