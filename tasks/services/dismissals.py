"""An operator's word that a quote is a wrong match."""

from django.db import transaction

from tasks.derived import derive
from tasks.derived.passages import matching
from tasks.eventlog import folding
from tasks.eventlog.record import Batch, record
from tasks.queries import detail
from tasks.queries.tasks import views
from tasks.rules.access import Principal
from tasks.rules.events import Decision
from tasks.rules.passages import DISMISS
from tasks.rules.refusals import Refused
from tasks.rules.review import about
from tasks.rules.task import Decided, Task
from tasks.services import audit
from tasks.services.decisions import next_event

DISMISSED = "dismissed"


def standing(task: Task, source: Task) -> Decided | None:
    """The dismissal of the task's match with that source, unless it was taken back."""
    found = task.decided(DISMISS).get(about(source.agent_first_name, source.id))
    return found if found and found.decision.value else None


def decide(principal: Principal, pk: int, source_pk: int, dismiss: bool, reason: str) -> None:
    """Dismiss every passage that one task seems to quote of another, or take that back."""
    if not reason.strip():
        raise Refused("Give a reason, so that others can tell why.")
    derive.catch_up()
    with transaction.atomic():
        folding.lock([pk])
        found = {view.pk: view.task for view in views([pk, source_pk], principal.agents)}
        if not found.keys() >= {pk, source_pk}:
            raise Refused("No such task is known, or its agent is outside your access.")
        task, source = found[pk], found[source_pk]
        earlier, edge = standing(task, source), detail.edges_from(pk, {source_pk}, principal.agents).get(source_pk)
        if dismiss and earlier:
            raise Refused(f"{earlier.decision.by} has dismissed this match already.")
        if dismiss and not (edge and edge.quoted):
            raise Refused("The task is not known to quote that one.")
        if not dismiss and not earlier:
            raise Refused("This match is not dismissed.")
        value, named = DISMISSED if dismiss else "", {"agent": source.agent, "taskId": source.id}
        decision = Decision(DISMISS, about(source.agent_first_name, source.id), value, principal.name, reason, named)
        record(Batch([next_event(task, decision)]))
        matching.mark([pk])
        said = f"the match with {source.agent}/{source.id}: {value or 'taken back'}. {reason}"
        audit.log(principal, f"decision.{DISMISS}", f"{task.agent}/{task.id}", said)
    derive.catch_up()
