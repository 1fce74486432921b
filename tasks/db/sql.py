"""Bulk reads and writes, each in the form that its database is quickest at. The ORM costs too much for each event."""

import sqlite3
import sys
import threading
from binascii import a2b_hex
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from itertools import accumulate, chain, compress
from typing import Any

import msgspec
from django.conf import settings
from django.db import connection, models

Row = Sequence[Any]

# A few statement sizes only, so that SQLite's cache of prepared statements holds them all, in little memory.
_SIZES = (1, 16, 128)
_WORTH_COPYING = 32 * 1024  # bytes
_turn = threading.Lock()
# What the driver does anyway, but only after a slow search for an adapter.
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(bytes, bytes)


@cache
def postgres() -> bool:
    """From the settings, since Django is slow to find a thread's connection."""
    return "postgresql" in str(settings.DATABASES["default"]["ENGINE"])


def select(query: str, *params: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(query, params)
        return cursor.fetchall()


def select_at_once(width: int, query: str, *params: Any) -> list[Any]:
    """`select`, for very many rows of `width` numbers and texts. SQLite's booleans come as 0 and 1.

    SQLite's driver gives up the GIL for each row, and beside a busy thread waits milliseconds to win it back.
    """
    if postgres():
        return select(query, *params)
    columns = ", ".join(f"c{n}" for n in range(width))
    packed = f"WITH found({columns}) AS ({query}) SELECT {gathered(f'json_array({columns})')} FROM found"
    return msgspec.json.decode(select(packed, *params)[0][0], type=list[tuple[Any, ...]])


def select_columns(width: int, query: str, *params: Any) -> list[list[Any]]:
    """`select_at_once`, as a list for each column. It makes no object for each row, on either database."""
    columns = [f"c{n}" for n in range(width)]
    packed = f"WITH found({', '.join(columns)}) AS ({query}) SELECT {', '.join(map(gathered, columns))} FROM found"
    return [msgspec.json.decode(column or "[]") for column in select(packed, *params)[0]]


def select_with_bytes(width: int, query: str, *params: Any) -> list[Any]:
    """`select_at_once`, where the last of the `width` columns holds bytes."""
    if postgres():
        return select(query, *params)
    columns = ", ".join(f"c{n}" for n in range(width - 1))
    packed = f"""WITH found({columns}, data) AS ({query})
                 SELECT {gathered(f"json_array({columns}, length(data))")}, group_concat(hex(data), '') FROM found"""
    [(listed, digits)] = select(packed, *params)
    rows, data, end = msgspec.json.decode(listed), a2b_hex(digits or ""), 0
    for row in rows:
        row[-1] = data[end : (end := end + row[-1])]
    return rows


def execute(query: str, *params: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute(query, params)


@contextmanager
def in_turn() -> Iterator[None]:
    """For threads that write without pause. SQLite's own lock is polled, so one of them could starve another."""
    mine = not postgres() and _turn.acquire(timeout=1)  # Goes on without the lock, so it cannot deadlock.
    try:
        yield
    finally:
        if mine:
            _turn.release()


def hold_lock(key: int, shared: bool = False) -> None:
    """Until the transaction ends. SQLite needs none: it has one writer at a time."""
    if postgres():
        select(f"SELECT pg_advisory_xact_lock{'_shared' if shared else ''}(%s)", key)


def among() -> str:
    """`IN`, for any number of values. Its one parameter is `many(values)`."""
    return "= ANY(%s)" if postgres() else "IN (SELECT value FROM json_each(%s))"


def many(values: Collection[Any]) -> Any:
    return _array(list(values)) if postgres() else msgspec.json.encode(list(values)).decode()


def gathered(value: str) -> str:
    """An aggregate: the values as the text of one JSON array. Fetching a row costs far more than decoding a value."""
    return f"json_agg({value})::text" if postgres() else f"json_group_array({value})"


def _array(values: Sequence[Any]) -> str:
    """As PostgreSQL reads an array. psycopg's own conversion took a third of the time of ingest."""
    sample = next((value for value in values if value is not None), None)
    if isinstance(sample, str):
        items = ["NULL" if v is None else '"' + v.replace("\\", "\\\\").replace('"', '\\"') + '"' for v in values]
    elif isinstance(sample, bytes):
        items = ["NULL" if v is None else "\\\\x" + v.hex() for v in values]
    else:
        items = [msgspec.json.encode(values)[1:-1].decode()]
    return "{" + ",".join(items) + "}"


@models.ForeignKey.register_lookup
@models.Field.register_lookup
class Among(models.Lookup):
    """`field__among=values`: `__in` without its limit on the number of values."""

    lookup_name = "among"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        values = self.rhs if isinstance(self.rhs, models.Expression) else many(self.rhs)  # a blank of `prepared`
        return f"{column} {among()}", (*params, values)


class Columns:
    """Some columns of one table, written or matched many rows at a time."""

    def __init__(self, model: type[models.Model], names: str) -> None:
        self.model, self.table, self.names = model, model._meta.db_table, names.split()
        self._list = ", ".join(f'"{name}"' for name in self.names)

    def insert(self, rows: Sequence[Row], on_conflict: str = "") -> None:
        if postgres() and not on_conflict and _is_worth_copying(rows):
            return self.copy(rows)
        self._run(f'INSERT INTO "{self.table}" ({self._list}) {{rows}} {on_conflict}', rows)

    def copy(self, rows: Sequence[Row]) -> None:
        """`insert`, for values of any type that the driver knows. The other methods take only plain ones."""
        if not postgres():
            return self.insert(rows)
        query = f'COPY "{self.table}" ({self._list}) FROM STDIN'
        with connection.wrap_database_errors, connection.cursor() as cursor, cursor.copy(query) as stream:
            for row in rows:
                stream.write_row(row)

    def insert_alike(self, rows: Sequence[Row]) -> None:
        """`insert`, where many columns have one value throughout. SQLite's driver then binds those only once."""
        if postgres() or len(rows) < _SIZES[-1]:
            return self.insert(rows)
        columns = list(zip(*rows, strict=True))
        alike = [column.count(column[0]) == len(rows) for column in columns]
        alike[0] = False  # Something must make the rows.
        same = [column[0] for column in compress(columns, alike)]
        own = [column for column, one in zip(columns, alike, strict=True) if not one]
        numbers = iter(range(1, len(own) + 1))
        values = ", ".join("?" if one else f"column{next(numbers)}" for one in alike)
        query = f'INSERT INTO "{self.table}" ({self._list}) SELECT {values} FROM ({{rows}})'
        self._run(query, list(zip(*own, strict=True)), same)

    def upsert(self, rows: Sequence[Row], keys: int, also: str = "") -> None:
        """Insert, or update the row that has the same first `keys` columns."""
        changes = ", ".join(f'"{name}" = excluded."{name}"' for name in self.names[keys:])
        self.insert(rows, f"ON CONFLICT ({', '.join(self.names[:keys])}) DO UPDATE SET {changes} {also}")

    def update(self, rows: Sequence[Row]) -> None:
        """Set the other columns of the row that has the same first column."""
        changes = ", ".join(f'"{name}" = v.column{n}' for n, name in enumerate(self.names[1:], 2))
        where = f'"{self.table}"."{self.names[0]}" = v.column1'
        self._run(f'UPDATE "{self.table}" SET {changes} FROM ({{rows}}) AS v WHERE {where}', rows)

    def stored(self, rows: Sequence[Row]) -> set[Row]:
        """Which of these rows are already in the table."""
        same = " AND ".join(f'"{name}" = v.column{n}' for n, name in enumerate(self.names, 1))
        return set(
            self._run(f'SELECT * FROM ({{rows}}) AS v WHERE EXISTS (SELECT 1 FROM "{self.table}" WHERE {same})', rows)
        )

    def delete(self, rows: Sequence[Row]) -> None:
        self._run(f'DELETE FROM "{self.table}" WHERE ({self._list}) IN (SELECT * FROM ({{rows}}) AS v)', rows)

    def _run(self, query: str, rows: Sequence[Row], first: Row = ()) -> list[Any]:
        if not rows:
            return []
        connection.ensure_connection()
        with connection.wrap_database_errors:
            if postgres():
                import psycopg  # Slow to load, and SQLite does not need it.

                with psycopg.Cursor(connection.connection) as cursor:
                    cursor.execute(query.format(rows=self._unnest), [*map(_array, zip(*rows, strict=True))])
                    return cursor.fetchall() if cursor.description else []
            # One statement for many rows, since executemany gives up the GIL for each row and must win it back.
            found, width, database = [], len(rows[0]), connection.connection
            for start in range(0, len(rows), _SIZES[-1]):
                some = rows[start : start + _SIZES[-1]]
                size = _SIZES[bisect_left(_SIZES, len(some))]
                values = [*first, *chain.from_iterable(some), *[0] * (width * (size - len(some))), len(some)]
                found += database.execute(_padded(query, width, size), values).fetchall()
            return found

    @cached_property
    def _unnest(self) -> str:
        types = {field.column: field.db_type(connection) for field in self.model._meta.fields}
        arrays = ", ".join(f"%s::{types[name]}[]" for name in self.names)
        columns = ", ".join(f"column{n}" for n in range(1, len(self.names) + 1))
        return f"SELECT * FROM unnest({arrays}) AS given({columns})"


def _is_worth_copying(rows: Sequence[Row]) -> bool:
    """COPY takes one more round trip than INSERT."""
    return any(size > _WORTH_COPYING for size in accumulate(map(sys.getsizeof, chain.from_iterable(rows))))


@lru_cache(maxsize=256)
def _padded(query: str, width: int, size: int) -> str:
    """With room for `size` rows. Its last parameter says how many of them are real."""
    values = ",".join([f"({','.join('?' * width)})"] * size)
    return query.format(rows=f"SELECT * FROM (VALUES {values}) LIMIT ?")
