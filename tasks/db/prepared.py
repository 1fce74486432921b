"""Queries that are built once. The ORM takes ten times as long to build a small one as SQLite does to run it."""

from collections.abc import Callable, Collection, Hashable
from functools import lru_cache
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import BigIntegerField, Expression, QuerySet

from tasks.db.sql import many, select, select_at_once


class _Blank(Expression):
    """Stands for a value that is given each time."""

    def __init__(self, name: str) -> None:
        super().__init__(BigIntegerField())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class prepared:
    """Makes a function that builds a `values_list` into one that returns its rows, as tuples of the driver's values.

    The query is built once for each set of positional arguments, so it must depend on nothing else, such as the clock.
    Keyword arguments are values for its filters, and may differ each time. The function cannot compute with them.
    """

    def __init__(self, build: Callable[..., QuerySet]) -> None:
        @lru_cache(maxsize=128)
        def compiled(shape: tuple[Hashable, ...], blanks: tuple[str, ...]) -> tuple[str, Any, int] | None:
            rows = build(*shape, **{name: _Blank(name) for name in blanks})
            compiler = rows.query.get_compiler(connection=connection)
            try:
                sql, params = compiler.as_sql()
            except EmptyResultSet:
                return None
            return sql, params, compiler.col_count or 0

        self._compiled = compiled

    def __call__(self, *shape: Hashable, **values: Any) -> list[Any]:
        query = self._compiled(shape, tuple(values))
        return select(query[0], *_filled(query[1], values)) if query else []

    def at_once(self, *shape: Hashable, **values: Any) -> list[Any]:
        """For many rows of numbers and texts: see `select_at_once`."""
        query = self._compiled(shape, tuple(values))
        return select_at_once(query[2], query[0], *_filled(query[1], values)) if query else []


def _filled(params: Any, values: dict[str, Any]) -> list[Any]:
    given = {k: many(v) if isinstance(v, Collection) and not isinstance(v, str) else v for k, v in values.items()}
    return [given[param.name] if isinstance(param, _Blank) else param for param in params]
