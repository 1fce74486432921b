"""Events kept on disk while the dashboard does not answer."""

import sqlite3
from contextlib import closing
from pathlib import Path

from .disk import transaction
from .events import Line, first_batch
from .quiet import log

MAX_BYTES = 1024**3
# AUTOINCREMENT: another process may delete a row that we are sending, and its number must not be used again.
TABLE = "spool (row INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT, agent TEXT, task_id TEXT, json BLOB)"


class Spool:
    """A spool that fails is logged once, and the events stay in memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._failing = False
        self.waiting = True  # An earlier process may have left events.

    def keep(self, lines: list[Line]) -> bool:
        new = [line for line in lines if line.spool_row is None]
        if not new:
            return True
        try:
            with transaction(self._path, TABLE) as database:
                (page,) = database.execute("PRAGMA page_size").fetchone()
                database.execute(f"PRAGMA max_page_count = {MAX_BYTES // page}")
                insert = "INSERT INTO spool VALUES (NULL, ?, ?, ?, ?)"
                rows = [database.execute(insert, (n.source, n.agent, n.task_id, n.json)).lastrowid for n in new]
        except (sqlite3.Error, OSError, UnicodeError) as error:
            self._failed(error)
            return False
        for line, row in zip(new, rows, strict=True):
            line.spool_row = row
        self.waiting, self._failing = True, False
        return True

    def oldest(self) -> list[Line]:
        select = "SELECT source, agent, task_id, json, row FROM spool ORDER BY row"
        batch = []
        try:
            with transaction(self._path, TABLE) as database, closing(database.execute(select)) as rows:
                batch = first_batch(Line(*row) for row in rows)
        except (sqlite3.Error, OSError) as error:
            self._failed(error)
        self.waiting = bool(batch)
        return batch

    def remove(self, lines: list[Line]) -> None:
        rows = [(line.spool_row,) for line in lines if line.spool_row is not None]
        if not rows:
            return
        try:
            with transaction(self._path, TABLE) as database:
                database.executemany("DELETE FROM spool WHERE row = ?", rows)
        except (sqlite3.Error, OSError) as error:
            self.waiting = False  # Or the same rows would be sent for ever.
            self._failed(error)

    def _failed(self, error: Exception) -> None:
        if not self._failing:
            log.warning("Taskwake cannot use its spool %s, so events wait in memory: %s", self._path, error)
        self._failing = True
