"""Sums a long task's charges by stretches of its events, so that a reader need not go through them all."""

from collections.abc import Collection

from tasks.db.sql import Row, among, execute, many, select, select_at_once
from tasks.rules.periods import HOUR

STRETCH = 64  # events
HALF = 10**9  # Amounts are summed in two halves, since the sum of ten can overflow.
_UNTIL = "SELECT COALESCE(MAX(step), 0) FROM charge_sum WHERE task_id = %s"


def by_hour(pks: Collection[int]) -> list[Row]:
    """For each task, hour, model and currency: the first charge's time, and the halves of the amount and tokens."""
    query = f"""SELECT task_id, MIN(at), model, currency, SUM(high), SUM(low), SUM(many), SUM(few)
                FROM ({{}}) AS parts GROUP BY task_id, at / {HOUR}, model, currency"""
    charges = f"""SELECT task_id, at, model, currency, amount / {HALF} AS high, amount %% {HALF} AS low,
                         unpriced / {HALF} AS many, unpriced %% {HALF} AS few FROM charge"""
    sums = "SELECT task_id, first_at, model, currency, high, low, many, few FROM charge_sum"
    long = {pk for (pk,) in select(f"SELECT DISTINCT task_id FROM charge_sum WHERE task_id {among()}", many(pks))}
    rows = select_at_once(8, query.format(f"{charges} WHERE task_id {among()}"), many(set(pks) - long))
    both = query.format(f"{charges} WHERE task_id = %s AND step > ({_UNTIL}) UNION ALL {sums} WHERE task_id = %s")
    return rows + [row for pk in long for row in select(both, pk, pk, pk)]


def extend(pk: int, step: int) -> None:
    """Sums the stretches that are complete at this step."""
    _add(pk, _until(pk), step - step % STRETCH)


def renew(pk: int, step: int) -> None:
    """After a charge was added at an earlier step."""
    if step <= _until(pk):
        last = step + -step % STRETCH
        execute("DELETE FROM charge_sum WHERE task_id = %s AND step = %s", pk, last)
        _add(pk, last - STRETCH, last)


def _until(pk: int) -> int:
    return int(select(_UNTIL, pk)[0][0])


def _add(pk: int, after: int, until: int) -> None:
    last = f"(step + {STRETCH - 1}) / {STRETCH} * {STRETCH}"
    execute(
        f"""INSERT INTO charge_sum
                (task_id, step, model, currency, start, first_at, last_at, spanning, high, low, many, few)
            SELECT task_id, {last}, model, currency, MIN(start), MIN(at), MAX(at), MAX(at - start) > 0,
                   SUM(amount / {HALF}), SUM(amount %% {HALF}), SUM(unpriced / {HALF}), SUM(unpriced %% {HALF})
            FROM charge WHERE task_id = %s AND step > %s AND step <= %s
            GROUP BY task_id, {last}, at / {HOUR}, model, currency""",
        *(pk, after, until),
    )
