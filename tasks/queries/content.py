"""What a task's fold left in rows: its charges, messages, effects and artifact content."""

import hashlib
from collections.abc import Iterator, Sequence

from django.db.models import QuerySet

from tasks.models.derived import ChargeRow, EffectRow, MessageRow, PieceRow
from tasks.models.log import EventRow
from tasks.queries.tasks import TaskView
from tasks.rules.content import Part
from tasks.rules.policy import erased_digests
from tasks.rules.task import Charge, Output
from tasks.wire import erased

_ROWS = 100  # fetched at a time; one part can be megabytes


def charges(pk: int) -> list[Charge]:
    return list(
        map(Charge._make, ChargeRow.objects.filter(task=pk).order_by("step", "id").values_list(*Charge._fields))
    )


def messages(pk: int) -> QuerySet[MessageRow]:
    return MessageRow.objects.filter(task=pk).order_by("step", "id")


def effects(pk: int) -> QuerySet[EffectRow]:
    return EffectRow.objects.filter(task=pk).order_by("step", "id")


def with_content(events: QuerySet[EventRow]) -> QuerySet[EventRow]:
    return events.exclude(kind="Decision").exclude(raw__startswith=erased.PREFIX)


def is_held(pk: int) -> bool:
    """Whether any of the task's events still has its content."""
    return with_content(EventRow.objects.filter(task=pk)).exists()


def _pieces(pk: int, output: Output) -> QuerySet[PieceRow]:
    return PieceRow.objects.filter(task=pk, artifact=output.number, step__range=(output.first_step, output.last_step))


def is_one_text(pk: int, output: Output) -> bool:
    """Told without reading its content."""
    forms = list(_pieces(pk, output).values_list("kind", "media_type", "filename").distinct()[:2])
    return len(forms) == 1 and forms[0][0] == "text"


def parts(pk: int, output: Output) -> Iterator[Part]:
    """An artifact's content, read as it is asked for."""
    rows = _pieces(pk, output).order_by("step", "id").values_list("kind", "data", "media_type", "filename")
    for kind, data, media_type, filename in rows.iterator(_ROWS):
        yield Part(kind, bytes(data), media_type, filename)  # type: ignore[arg-type]


def digests(views: Sequence[TaskView]) -> dict[tuple[int, str], str | None]:
    """The SHA-256 of every artifact, by (task pk, artifact id)."""
    outputs = {
        (view.pk, output.number): (artifact_id, output, hashlib.sha256())
        for view in views
        for artifact_id, output in view.task.artifacts.items()
    }
    pieces = PieceRow.objects.filter(task__among={pk for pk, _ in outputs}).order_by("task_id", "step", "id")
    for pk, number, step, data in pieces.values_list("task_id", "artifact", "step", "data").iterator(_ROWS):
        if (found := outputs.get((pk, number))) and found[1].first_step <= step <= found[1].last_step:
            found[2].update(data)
    kept = {(view.pk, id): digest for view in views for id, digest in erased_digests(view.task).items()}
    return {(pk, artifact_id): digest.hexdigest() for (pk, _), (artifact_id, _, digest) in outputs.items()} | kept
