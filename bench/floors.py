"""How fast each database can take the same events, with no rules: the floor that ingest is held against."""

import sqlite3
import time
from contextlib import closing

import msgspec
import psycopg

_BATCH = 500
_CACHE = 256 * 1024  # KiB. With SQLite's own 2 MB, random keys make it spill and read its indexes at every commit.
_SCHEMA = ("CREATE TABLE floor (key TEXT UNIQUE, task TEXT, raw TEXT)", "CREATE INDEX floor_by_task ON floor (task)")


def sqlite_rate(folder, events):
    with closing(sqlite3.connect(folder / "floor.sqlite3")) as database:
        database.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA cache_size=-{_CACHE}")
        rate = _rate(database, events, lambda rows: database.executemany("INSERT INTO floor VALUES (?, ?, ?)", rows))
    assert (folder / "floor.sqlite3").stat().st_size < _CACHE * 1024, "The floor has outgrown its cache."
    return rate


def copy_rate(url, events):
    def copy(rows):
        with database.cursor().copy("COPY floor FROM STDIN") as stream:
            for row in rows:
                stream.write_row(row)

    with psycopg.connect(url) as database:
        return _rate(database, events, copy)


def _rate(database, events, insert):
    rows = [(event["id"], _task_of(event), msgspec.json.encode(event).decode()) for event in events]
    for statement in _SCHEMA:
        database.execute(statement)
    database.commit()
    began = time.perf_counter()
    for start in range(0, len(rows), _BATCH):
        insert(rows[start : start + _BATCH])
        database.commit()
    seconds = time.perf_counter() - began
    assert database.execute("SELECT COUNT(*) FROM floor").fetchone()[0] == len(rows)
    database.execute("DROP TABLE floor")
    database.commit()
    return len(rows) / seconds


def _task_of(event):
    [body] = (value for value in event.values() if isinstance(value, dict))
    return body.get("taskId") or body["id"]
