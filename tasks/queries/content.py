"""What a task's fold left in rows: its charges, messages, effects and artifact content."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from django.db.models import QuerySet

from tasks.models.derived import ChargeRow, DigestRow, EffectRow, MessageRow, PieceRow
from tasks.models.log import EventRow
from tasks.queries import pieces
from tasks.queries.tasks import TaskView
from tasks.rules import bundles
from tasks.rules.content import LARGE, Part
from tasks.rules.policy import content_mark, erased_digests
from tasks.rules.task import Output
from tasks.rules.trail import Charge
from tasks.wire import erased

_LONG = 200  # events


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


def stored_parts(pk: int, output: Output, head: int = pieces.SMALL) -> Iterator[pieces.StoredPart]:
    """An artifact's content, read as it is asked for. A reader that skips most of it gives a small `head`."""
    rows = _pieces(pk, output).order_by("step", "id")
    for layout, kind, media_type, filename, data in pieces.read(
        rows, "layout", "kind", "media_type", "filename", head=head
    ):
        if layout is None:
            yield pieces.StoredPart(kind, media_type, filename, data)
        else:
            for part in bundles.unpack(layout, data[:]):
                yield pieces.StoredPart(part.kind, part.media_type, filename, part.data)


def parts(pk: int, output: Output) -> Iterator[Part]:
    for kind, media_type, filename, data in stored_parts(pk, output):
        yield Part(kind, data[:], media_type, filename)  # type: ignore[arg-type]


def version(output: Output) -> str:
    return f"{output.first_step}:{output.last_step}:{content_mark(output)}"


def stored_digests(pks: Collection[int]) -> dict[tuple[int, int, str], str]:
    """By task, artifact number and version."""
    rows = DigestRow.objects.filter(task__among=pks).values_list("task_id", "artifact", "version", "sha256")
    return {(pk, number, of): digest for pk, number, of, digest in rows} if pks else {}


def digests(views: Sequence[TaskView]) -> dict[tuple[int, str], str | None]:
    """The SHA-256 of every artifact, by (task pk, artifact id). A large one is read only until it has rested."""
    large = {view.pk for view in views if any(output.size > LARGE for output in view.task.artifacts.values())}
    stored = stored_digests(large)
    found: dict[tuple[int, str], str | None] = {}
    wanted: dict[int, dict[int, Output]] = defaultdict(dict)
    ids = {}
    for view in views:
        kept = erased_digests(view.task)
        for id, output in view.task.artifacts.items():
            if id in kept:
                found[view.pk, id] = kept[id]
            elif output.size > LARGE and (digest := stored.get((view.pk, output.number, version(output)))):
                found[view.pk, id] = digest
            else:
                wanted[view.pk][output.number], ids[view.pk, output.number] = output, id
    apart = large | {view.pk for view in views if view.task.step > _LONG}
    return found | {(key[0], ids[key]): digest for key, digest in hashed(wanted, apart).items()}


def hashed(wanted: Mapping[int, Mapping[int, Output]], apart: Collection[int]) -> dict[tuple[int, int], str | None]:
    """By task and artifact number. None for one whose rows have been rewritten since its task was read.

    The tasks in `apart` may have much other content, so each has a query of its own that leaves it out.
    """
    together = [pk for pk in wanted if pk not in apart]
    queries = [PieceRow.objects.filter(task__among=together)] if together else []
    for pk in apart:
        if outputs := wanted.get(pk):
            first = min(output.first_step for output in outputs.values())
            queries.append(PieceRow.objects.filter(task=pk, artifact__among=outputs, step__gte=first))
    hashes = {(pk, number): hashlib.sha256() for pk in wanted for number in wanted[pk]}
    sizes = dict.fromkeys(hashes, 0)
    for rows in queries:
        for pk, number, step, data in pieces.read(
            rows.order_by("task_id", "step", "id"), "task_id", "artifact", "step"
        ):
            if (output := wanted[pk].get(number)) and output.first_step <= step <= output.last_step:
                with suppress(pieces.Changed):
                    for some in pieces.slices(data):
                        hashes[pk, number].update(some)
                    sizes[pk, number] += len(data)
    return {
        (pk, n): found.hexdigest() if sizes[pk, n] == wanted[pk][n].size else None for (pk, n), found in hashes.items()
    }
