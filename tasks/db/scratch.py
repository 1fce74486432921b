"""A temporary dict that moves to disk when it grows large."""

import sqlite3

_IN_MEMORY = 50_000


class Scratch:
    def __init__(self) -> None:
        self._recent: dict[str, str] = {}
        self._disk: sqlite3.Connection | None = None

    def get(self, key: str) -> str | None:
        value = self._recent.get(key)
        if value is None and self._disk is not None:
            row = self._disk.execute("SELECT value FROM scratch WHERE key = ?", (key,)).fetchone()
            return row[0] if row else None
        return value

    def __setitem__(self, key: str, value: str) -> None:
        self._recent[key] = value
        if len(self._recent) < _IN_MEMORY:
            return
        if self._disk is None:
            self._disk = sqlite3.connect("")  # No name: a file that SQLite deletes on closing.
            self._disk.execute("PRAGMA journal_mode = OFF")
            self._disk.execute("CREATE TABLE scratch (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID")
        self._disk.executemany("REPLACE INTO scratch VALUES (?, ?)", sorted(self._recent.items()))
        self._recent.clear()

    def close(self) -> None:
        if self._disk is not None:
            self._disk.close()
