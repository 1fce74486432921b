"""Finds the place of a late charge among a task's stored rows, none of which is renumbered."""

from bisect import bisect_right

from tasks.db.sql import execute, select
from tasks.models.derived import ChargeRow
from tasks.rules.events import Event
from tasks.rules.trail import Charge
from tasks.rules.units import Time


def was_heard_before(pk: int, event: Event) -> bool:
    query = """SELECT 1 FROM event WHERE task_id = %s AND at < %s AND source = %s
               AND kind IN ('Spend', 'Status', 'Snapshot', 'Message', 'Chunk') LIMIT 1"""
    return bool(select(query, pk, event.at, event.source))


def make_room(pk: int, at: Time, steps: int) -> tuple[int, list[Charge]]:
    """The step of a charge at this time, and the later charges of that step, taken out to be written after it.

    The checkpoints after it are dropped, since they lack it. Its step is above those that stay, so that folding again
    from any of them replaces its row.
    """
    execute("DELETE FROM checkpoint WHERE task_id = %s AND at >= %s", pk, at)
    [(kept,)] = select("SELECT COALESCE(MAX(step), 0) FROM checkpoint WHERE task_id = %s", pk)

    def next_charge_at(step: int) -> Time:
        found = select("SELECT at FROM charge WHERE task_id = %s AND step >= %s ORDER BY step, id LIMIT 1", pk, step)
        return found[0][0] if found else at + 1

    step = max(kept + 1, bisect_right(range(steps + 1), at, lo=kept + 1, key=next_charge_at) - 1)
    rows = ChargeRow.objects.filter(task=pk, step=step).order_by("pk").values_list("pk", *Charge._fields)
    later = {row[0]: charge for row in rows if (charge := Charge._make(row[1:])).at > at}
    if later:
        ChargeRow.objects.filter(pk__among=later).delete()
    return step, list(later.values())
