"""After a rename, moves the tasks whose type is their agent's name to the new one."""

from collections.abc import Collection

from django.db import transaction

from tasks.db.sql import in_turn
from tasks.eventlog import folding
from tasks.models.log import TaskRow
from tasks.queries import graph
from tasks.rules.names import Names

_SLICE = 200  # tasks to a transaction, so that ingest gets its turn


def update(changed: Collection[int], names: Names) -> None:
    if not names:
        return
    rows = TaskRow.objects.filter(pk__among=changed).values_list("pk", "type")
    outdated = {pk: stored for pk, stored in rows if names.current(stored) != stored}
    pks = sorted(outdated)
    for start in range(0, len(pks), _SLICE):
        # Read outside the transaction, which leaves a gap for writers in other processes.
        tasks = graph.folded(pks[start : start + _SLICE])
        if moved := [pk for pk, task in tasks.items() if task.type != outdated[pk]]:
            with in_turn(), transaction.atomic():
                folding.save(folding.lock(moved))
