"""Sums a long task's charges by stretches of its events, so that a reader need not go through them all."""

from tasks.db.sql import execute, select
from tasks.rules.periods import HOUR

STRETCH = 64  # events
HALF = 10**9  # Amounts are summed in two halves, since the sum of ten can overflow.


def summed_until(task: str) -> str:
    """SQL for the last step that a task's sums cover, given SQL for its row id."""
    return f"(SELECT COALESCE(MAX(step), 0) FROM charge_sum WHERE task_id = {task})"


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
    return int(select(f"SELECT {summed_until('%s')}", pk)[0][0])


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
