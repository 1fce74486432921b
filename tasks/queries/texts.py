"""Reads the input and the output of tasks from the rows that their fold left."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from django.db.models import BooleanField
from django.db.models.expressions import RawSQL

from tasks.db.sql import Row, among, many, select, select_at_once, select_with_bytes
from tasks.eventlog.folding import task_decoder
from tasks.models.derived import MessageRow, PieceRow
from tasks.queries import pieces
from tasks.rules import bundles
from tasks.rules.content import Part
from tasks.rules.passages import MOST_TEXT, Fragment, Prompt, Version
from tasks.rules.task import SAID, Task

_TEXTUAL = f"""(kind IN ('text', 'data', '{bundles.MIXED}')
               OR kind = 'raw' AND (media_type LIKE 'text/%%' OR media_type = 'application/json'))"""
_PIECE = ("task_id", "step", "at", "earliest", "artifact", "replaces", "kind")
_MESSAGE = ("task_id", "step", "at", "earliest", "latest", "text", "data")
_ORDER = ("task_id", "step", "id")
_AT_ONCE, _ROW = 4 * 2**20, 200  # bytes that are fetched in one go, and what a row counts for besides its text
_RUN = 1_024  # parts of one moment that are held as one
_ROWS = 100  # fetched at a time; one can be megabytes
_LONG_PART = 200  # characters; such parts hold passages of their own, however a reader joins them
_SMALL = 400  # characters; a version of this length may be a passage only as a whole


class Produced(NamedTuple):
    versions: list[Version]
    step: int  # of the last row that was read


class _Run(Fragment, gc=False):
    """Many parts of one moment. An event can have a million."""

    lines: str  # with a line break between them
    splits_a_word: bool


def compared(pks: Collection[int]) -> dict[int, Task]:
    """Those of the tasks whose agents have matching turned on."""
    query = f"""SELECT id, folded FROM task WHERE id {among()}
                AND agent_id IN (SELECT id FROM tasks_agent WHERE match_text)"""
    decode_task = task_decoder()
    return {pk: decode_task(folded) for pk, folded in select_with_bytes(2, query, many(pks))}


def prompts(pks: Collection[int]) -> dict[int, list[Prompt]]:
    found: dict[int, list[Prompt]] = defaultdict(list)
    room = dict.fromkeys(pks, MOST_TEXT)
    for pk, _, at, earliest, latest, text, data in _messages(pks, "role = 'user'"):
        if content := "\n".join(filter(None, (text, data)))[: room[pk]]:
            room[pk] -= len(content)
            found[pk].append(Prompt(content, *_times(at, earliest, latest)))
    return found


def outputs(tasks: Mapping[int, Task], until: Mapping[int, int] | None = None) -> dict[int, Produced]:
    """`until` has the last step to read of each task."""
    found = dict.fromkeys(tasks, Produced([], 0))
    for rows, read in (
        (_pieces([pk for pk, task in tasks.items() if task.artifacts]), _artifacts),
        (_messages([pk for pk, task in tasks.items() if task.said_at is not None], "said"), _said),
    ):
        for pk, own in groupby(rows, itemgetter(0)):
            versions, step = read(tasks[pk], _up_to(until[pk] if until else None, own))
            found[pk] = Produced(found[pk].versions + versions, max(found[pk].step, step))
    return found


def _up_to(step: int | None, rows: Iterable[Row]) -> Iterable[Row]:
    return rows if step is None else (row for row in rows if row[1] <= step)


def _pieces(pks: Collection[int]) -> Iterable[Row]:
    if not pks:
        return ()
    size = f"CASE WHEN layout IS NULL THEN LENGTH(data) ELSE {_AT_ONCE} END"  # A bundle is read the slow way.
    query = _if_few("piece", (*_PIECE, "data"), _TEXTUAL, size)
    if (rows := select_with_bytes(len(_PIECE) + 1, query, *[many(pks)] * 2)) or not _any("piece", _TEXTUAL, pks):
        return rows
    made = PieceRow.objects.filter(RawSQL(_TEXTUAL, (), BooleanField()), task__among=pks)
    return _unbundled(pieces.read(made.order_by(*_ORDER), *_PIECE, "layout"))


def _unbundled(rows: Iterable[Row]) -> Iterator[Row]:
    for *place, replaces, kind, layout, data in rows:
        if layout is None:
            yield (*place, replaces, kind, data)
            continue
        with suppress(pieces.Changed):  # The task is queued again.
            for number, part in enumerate(filter(_is_textual, bundles.unpack(layout, data[:]))):
                yield (*place, replaces and not number, part.kind, part.data)


def _is_textual(part: Part) -> bool:
    if part.kind == "raw":
        return part.media_type.startswith("text/") or part.media_type == "application/json"
    return part.kind != "url"


def _messages(pks: Collection[int], condition: str) -> Iterable[Row]:
    if not pks:
        return ()
    query = _if_few("message", _MESSAGE, condition, "LENGTH(text) + LENGTH(data)")
    if (rows := select_at_once(len(_MESSAGE), query, *[many(pks)] * 2)) or not _any("message", condition, pks):
        return rows
    sent = MessageRow.objects.filter(RawSQL(condition, (), BooleanField()), task__among=pks)
    return sent.order_by(*_ORDER).values_list(*_MESSAGE).iterator(_ROWS)


def _if_few(table: str, columns: Iterable[str], condition: str, size: str) -> str:
    """A query for some tasks' rows, which finds none if they are too much to hold at once."""
    rows = f"FROM {table} WHERE task_id {among()} AND {condition}"
    total = f"SELECT SUM(size) FROM (SELECT {size} + {_ROW} AS size {rows} LIMIT {_AT_ONCE // _ROW + 1}) AS sizes"
    return f"SELECT {', '.join(columns)} {rows} AND ({total}) <= {_AT_ONCE} ORDER BY {', '.join(_ORDER)}"


def _any(table: str, condition: str, pks: Collection[int]) -> bool:
    return bool(select(f"SELECT 1 FROM {table} WHERE task_id {among()} AND {condition} LIMIT 1", many(pks)))


def _artifacts(task: Task, rows: Iterable[Row]) -> Produced:
    ids = {output.number: id for id, output in task.artifacts.items()}
    histories: dict[int, list[list[Fragment]]] = defaultdict(list)
    room, step, moment, alike = MOST_TEXT, 0, None, 0
    for _, step, at, earliest, number, replaces, kind, data in rows:  # noqa: B007
        history = histories[number]
        if replaces or not history:
            room += _join_if_grown(history)
            history.append([])
        try:
            text = data[: 4 * room + 4].decode("utf-8", "replace")  # A character has at most four bytes.
        except pieces.Changed:  # The task is queued again.
            text = ""
        room_before, room = room, room - len(text)
        text = (f"\n{text}\n" if kind == "data" else text)[:room_before]
        history[-1].append(Fragment(text, at if earliest is None else min(earliest, at), at))
        if room <= 0:
            break
        if replaces or moment != (number, at, earliest):
            moment, alike = (number, at, earliest), 0
        if (alike := alike + 1) == _RUN:
            history[-1][-_RUN:], alike = [_run(history[-1][-_RUN:])], 0
    versions = []
    for number, history in histories.items():
        _join_if_grown(history)
        if number in ids:  # Else it came after the task was read, and the task is queued again.
            for fragments in history:
                versions.append(version := Version(ids[number], fragments, fragments is not history[-1]))
                if _splits_a_word(fragments) and _is_in_bits(fragments):
                    versions.append(version._replace(fragments=_as_lines(fragments)))
    return Produced(versions, step)


def _run(parts: list[Fragment]) -> _Run:
    texts = [part.text for part in parts]
    return _Run("".join(texts), parts[0].earliest, parts[0].latest, "\n".join(texts), _splits_a_word(parts))


def _is_in_bits(fragments: list[Fragment]) -> bool:
    parts = sum(_RUN if isinstance(fragment, _Run) else 1 for fragment in fragments)
    return sum(len(fragment.text) for fragment in fragments) < _LONG_PART * parts


def _join_if_grown(history: list[list[Fragment]]) -> int:
    """Some agents send all of an artifact again with each addition. Returns the characters saved."""
    if len(history) < 2:
        return 0
    old, new = ("".join([fragment.text for fragment in fragments]) for fragments in history[-2:])
    if len(old) <= _SMALL or len(history[-1]) > 1 or isinstance(history[-1][0], _Run) or not new.startswith(old):
        return 0
    [whole] = history.pop()
    history[-1].append(Fragment(new[len(old) :], whole.earliest, whole.latest))
    return len(old)


def _said(task: Task, messages: Iterable[Row]) -> Produced:
    texts, data, room, step = [], [], MOST_TEXT, 0
    for _, step, at, earliest, latest, text, parts in messages:  # noqa: B007
        times = _times(at, earliest, latest)
        texts += [Fragment(text[:room], *times)] if text else []
        data += [Fragment(parts[:room] + "\n", *times)] if parts else []
        if (room := room - len(text) - len(parts)) <= 0:
            break
    readings = (texts, _as_lines(texts) if _splits_a_word(texts) else [], data)
    return Produced([Version(SAID, fragments) for fragments in readings if fragments], step)


def _splits_a_word(fragments: list[Fragment]) -> bool:
    """A message or a part may go on in the middle of a word, and the SDK's helpers put a line break there even so."""
    last = ""
    for fragment in fragments:
        if text := fragment.text:
            if (last.isalnum() and text[0].isalnum()) or (type(fragment) is _Run and fragment.splits_a_word):
                return True
            last = text[-1]
    return False


def _as_lines(fragments: list[Fragment]) -> list[Fragment]:
    return [Fragment((f.lines if isinstance(f, _Run) else f.text) + "\n", f.earliest, f.latest) for f in fragments]


def _times(at: int, earliest: int | None, latest: int | None) -> tuple[int, int]:
    if earliest is None and latest is None:
        return at, at
    latest = at if latest is None else min(at, latest)
    return latest if earliest is None else min(earliest, latest), latest
