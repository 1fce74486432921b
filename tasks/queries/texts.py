"""Reads the input and the output of tasks from the rows that their fold left."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from django.db.models import Q

from tasks.db.sql import Row, among, many, select
from tasks.eventlog.folding import task_decoder
from tasks.models.derived import MessageRow, PieceRow
from tasks.queries import pieces
from tasks.rules.passages import MOST_TEXT, Fragment, Prompt, Version
from tasks.rules.task import SAID, Task

_TEXT_FILE = Q(kind="raw") & (Q(media_type__startswith="text/") | Q(media_type="application/json"))
_MESSAGE = ("task_id", "step", "at", "earliest", "latest", "text", "data")
_ROWS = 100  # fetched at a time; one can be megabytes
_LONG_PART = 200  # characters; such parts hold passages of their own, however a reader joins them
_SMALL = 400  # characters; a version of this length may be a passage only as a whole


class Produced(NamedTuple):
    versions: list[Version]
    step: int  # of the last row that was read


def compared(pks: Collection[int]) -> dict[int, Task]:
    """Those of the tasks whose agents have matching turned on."""
    query = f"""SELECT id, folded FROM task WHERE id {among()}
                AND agent_id IN (SELECT id FROM tasks_agent WHERE match_text)"""
    decode_task = task_decoder()
    return {pk: decode_task(folded) for pk, folded in select(query, many(pks))}


def prompts(pks: Collection[int]) -> dict[int, list[Prompt]]:
    rows = MessageRow.objects.filter(task__among=pks, role="user").order_by("task_id", "step", "id")
    found: dict[int, list[Prompt]] = defaultdict(list)
    room = dict.fromkeys(pks, MOST_TEXT)
    for pk, _, at, earliest, latest, text, data in rows.values_list(*_MESSAGE).iterator(_ROWS):
        if content := "\n".join(filter(None, (text, data)))[: room[pk]]:
            room[pk] -= len(content)
            found[pk].append(Prompt(content, *_times(at, earliest, latest)))
    return found


def outputs(tasks: Mapping[int, Task], until: Mapping[int, int] | None = None) -> dict[int, Produced]:
    """`until` has the last step to read of each task."""
    found = {pk: Produced([], 0) for pk in tasks}
    made = PieceRow.objects.filter(Q(kind__in=("text", "data")) | _TEXT_FILE, task__among=tasks)
    columns = ("task_id", "step", "at", "earliest", "artifact", "replaces", "kind")
    said = MessageRow.objects.filter(task__among=[pk for pk in tasks if tasks[pk].said_at is not None], said=True)
    order = ("task_id", "step", "id")
    for rows, read in (
        (pieces.read(made.order_by(*order), *columns), _artifacts),
        (said.order_by(*order).values_list(*_MESSAGE).iterator(_ROWS), _said),
    ):
        for pk, own in groupby(rows, itemgetter(0)):
            versions, step = read(tasks[pk], (row for row in own if until is None or row[1] <= until[pk]))
            found[pk] = Produced(found[pk].versions + versions, max(found[pk].step, step))
    return found


def _artifacts(task: Task, rows: Iterable[Row]) -> Produced:
    ids = {output.number: id for id, output in task.artifacts.items()}
    histories: dict[int, list[list[Fragment]]] = defaultdict(list)
    room, step = MOST_TEXT, 0
    for _, step, at, earliest, number, replaces, kind, data in rows:  # noqa: B007
        history = histories[number]
        if replaces or not history:
            room += _join_if_grown(history)
            history.append([])
        try:
            text = str(data[: 4 * room + 4], "utf-8", "replace")  # A character has at most four bytes.
        except pieces.Changed:  # The task is queued again.
            text = ""
        history[-1].append(Fragment((f"\n{text}\n" if kind == "data" else text)[:room], *_times(at, earliest, None)))
        if (room := room - len(text)) <= 0:
            break
    versions = []
    for number, history in histories.items():
        _join_if_grown(history)
        if number in ids:  # Else it came after the task was read, and the task is queued again.
            for fragments in history:
                in_bits = sum(len(fragment.text) for fragment in fragments) < _LONG_PART * len(fragments)
                readings = _readings(fragments) if in_bits else [fragments]
                versions += [Version(ids[number], reading, fragments is not history[-1]) for reading in readings]
    return Produced(versions, step)


def _join_if_grown(history: list[list[Fragment]]) -> int:
    """Some agents send all of an artifact again with each addition. Returns the characters saved."""
    if len(history) < 2:
        return 0
    old, new = ("".join([fragment.text for fragment in fragments]) for fragments in history[-2:])
    if len(old) <= _SMALL or len(history[-1]) > 1 or not new.startswith(old):
        return 0
    [whole] = history.pop()
    history[-1].append(whole._replace(text=new[len(old) :]))
    return len(old)


def _said(task: Task, messages: Iterable[Row]) -> Produced:
    texts, data, room, step = [], [], MOST_TEXT, 0
    for _, step, at, earliest, latest, text, parts in messages:  # noqa: B007
        times = _times(at, earliest, latest)
        texts += [Fragment(text[:room], *times)] if text else []
        data += [Fragment(parts[:room] + "\n", *times)] if parts else []
        if (room := room - len(text) - len(parts)) <= 0:
            break
    return Produced([Version(SAID, fragments) for fragments in (*_readings(texts), data) if fragments], step)


def _readings(texts: list[Fragment]) -> Iterator[list[Fragment]]:
    """A message or a part may go on in the middle of a word, and the SDK's helpers put a line break there even so."""
    yield texts
    if any(a[-1].isalnum() and b[0].isalnum() for a, b in pairwise(text for text, _, _ in texts if text)):
        yield [fragment._replace(text=fragment.text + "\n") for fragment in texts]


def _times(at: int, earliest: int | None, latest: int | None) -> tuple[int, int]:
    if earliest is None and latest is None:
        return at, at
    latest = at if latest is None else min(at, latest)
    return latest if earliest is None else min(earliest, latest), latest
