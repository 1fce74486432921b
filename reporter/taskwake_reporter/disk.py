"""Short SQLite transactions for the spool and the effect guard. Several processes may share a file."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

# SQLite's locks go wrong in a child that inherits an open connection, so a fork waits until there is none.
_no_fork = threading.RLock()


def _unlock() -> None:
    global _no_fork
    _no_fork = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _no_fork.acquire(), after_in_parent=lambda: _no_fork.release(), after_in_child=_unlock
    )


@contextmanager
def transaction(path: Path, table: str) -> Iterator[sqlite3.Connection]:
    with _no_fork:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=10, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE")
            database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            yield database
            database.execute("COMMIT")
