"""Warnings as they are for a reader who is limited to some agents.

Those that rest on a quote that is hidden from them (see `visibility`) are derived again without it. Whatever shows
warnings to a person reads them from here, and passes them through `visible_to` to leave out other agents' tasks.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from django.db.models import QuerySet
from django.db.models.sql.datastructures import BaseTable

from tasks.db.sql import among, many, select
from tasks.models.derived import WarningRow
from tasks.queries import graph, visibility
from tasks.queries.warnings import COLUMNS, derive
from tasks.rules.access import Scope

Some = Collection[int] | None


def warnings(scope: Scope, on: Some = None, about: Some = None) -> QuerySet[WarningRow]:
    """`warning_table`, for the ORM. It can only be read."""
    rows = WarningRow.objects.all()
    if scope is not None:
        table = warning_table(scope, on, about)

        class Table(BaseTable):
            def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[()]]:
                return f"{table} {compiler.quote_name_unless_alias(self.table_alias)}", ()

        rows.query.base_table_class = Table  # type: ignore[attr-defined]
    if on is not None:
        rows = rows.filter(task__among=on)
    return rows if about is None else rows.filter(source__among=about)


def warning_table(scope: Scope, on: Some = None, about: Some = None) -> str:
    """SQL to put in place of the `warning` table.

    With `on` or `about` it costs less, and holds only for the warnings on or about those tasks, and all above them.
    """
    if scope is None:
        return "warning"
    [(newest,)] = select("SELECT COALESCE(MAX(id), 0) FROM warning")  # Later rows have not been looked at.
    region = _resting_on_hidden_quotes(scope, on, about)
    wanted = derive(region, scope) if region else {}
    gone, changed = [0], {name: defaultdict[Any, list[int]](list) for name in COLUMNS}
    query = f"SELECT id, {', '.join(COLUMNS)} FROM warning WHERE task_id {among()}"
    for pk, *stored in select(query, many(region)) if region else ():
        if (row := wanted.get((stored[0], stored[1]))) is None:
            gone.append(pk)
            continue
        for name, was, value in zip(COLUMNS, stored, row, strict=True):
            if value != was:
                changed[name][value].append(pk)
    columns = ", ".join(_column(name, values) for name, values in changed.items())
    return f"(SELECT id, alerted, {columns} FROM warning WHERE id <= {newest} AND id NOT IN ({_listed(gone)}))"


def _resting_on_hidden_quotes(scope: Scope, on: Some, about: Some) -> set[int]:
    hidden = f"SELECT DISTINCT task_id FROM edge WHERE NOT {visibility.edge_condition(scope)}"
    warned = "EXISTS (SELECT 1 FROM warning WHERE task_id = edge.{})"
    if on is None and about is None:
        return graph.descendants([pk for (pk,) in select(f"{hidden} AND {warned.format('task_id')}")])
    query = f"SELECT DISTINCT task_id FROM warning WHERE {'source_id' if on is None else 'task_id'} {among()}"
    starts = [pk for (pk,) in select(query, many(on or about or ()))]
    above = set(graph.walk(starts, "up", where=warned.format("target_id")) if starts else ())
    return above if above and select(f"{hidden} AND task_id {among()} LIMIT 1", many(above)) else set()


def _column(name: str, values: dict[Any, list[int]]) -> str:
    cases = " ".join(f"WHEN id IN ({_listed(pks)}) THEN {_literal(value)}" for value, pks in values.items())
    return f'CASE {cases} ELSE "{name}" END AS "{name}"' if cases else f'"{name}"'


def _listed(pks: list[int]) -> str:
    return ",".join(map(str, pks))


def _literal(value: str | int | None) -> str:
    """The rules made these values: none is text that an agent sent."""
    if isinstance(value, str):
        return "'{}'".format(value.replace("'", "''").replace("%", "%%"))
    return "NULL" if value is None else str(value)
