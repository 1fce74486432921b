"""Keyset paging, newest first. A cursor holds the sort values of a page's last row, so new rows do not shift pages."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from django.db.models import Q, QuerySet

from tasks.rules.refusals import INVALID, Refused

Row = TypeVar("Row")
Page = tuple[list[Row], str | None]  # the rows, and the cursor of the next page if there is one

BY_TIME = ("at", "pk")
BY_ID = ("pk",)


def page(rows: QuerySet[Any, Row], cursor: str | None, limit: int, by: Sequence[str] = BY_TIME) -> Page[Row]:
    """`by` names one or two integer fields that the rows have as attributes. The last must be unique."""
    if cursor:
        last = read_cursor(cursor, len(by))
        earlier = Q(**{f"{by[0]}__lt": last[0]}) | Q(**{f"{by[-1]}__lt": last[-1]})
        rows = rows.filter(earlier, **{f"{by[0]}__lte": last[0]})
    found = list(rows.order_by(*(f"-{name}" for name in by))[: limit + 1])
    return cut(found, limit, lambda row: "_".join(str(getattr(row, name)) for name in by))


def every(fetch: Callable[[str | None], Page[Row]]) -> Iterator[list[Row]]:
    """All pages, given a function from a cursor to its page. A slow download then holds no database cursor open."""
    rows, cursor = fetch(None)
    yield rows
    while cursor:
        rows, cursor = fetch(cursor)
        yield rows


def cut(found: list[Row], limit: int, cursor_of: Callable[[Row], str]) -> Page[Row]:
    """Makes a page of rows that were fetched with one to spare, which shows whether there is a next page."""
    return found[:limit], cursor_of(found[limit - 1]) if len(found) > limit else None


def read_cursor(cursor: str, length: int) -> list[int]:
    if not re.fullmatch("_".join([r"-?\d{1,18}"] * length), cursor, re.ASCII):
        raise Refused(f"cursor: {cursor[:80]!r} was not given by this server", INVALID)
    return [int(value) for value in cursor.split("_")]
