"""Puts the text of changed tasks into the index, and queues the tasks whose quotes it may change."""

from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from typing import NamedTuple
from zlib import crc32

import msgspec
import numpy as np
from django.db import transaction

from tasks.clock import now
from tasks.db.sql import Columns, Row, in_turn, select
from tasks.derived.passages import carried, index
from tasks.derived.passages.index import COMMON, INPUTS, OUTPUTS, SHORT_OUTPUTS, Tree
from tasks.eventlog.changes import forget_text, last_text_number, mark_text
from tasks.models.derived import EdgeRow
from tasks.models.passages import IndexedText, Work
from tasks.queries import texts
from tasks.queries.texts import Produced
from tasks.rules.arrival import CLOCK_TOLERANCE
from tasks.rules.fingerprints import NO_HASHES, Hashes, distinct, sketch_keys
from tasks.rules.passages import QUOTE, SHORTEST, Prompt
from tasks.rules.quotes import Input, Output, echoes
from tasks.rules.task import Task
from tasks.rules.units import ALWAYS, Time

_TEXTS = Columns(IndexedText, "task_id number input_at sketch step echoes rests_until digest")
_DIGESTS = Columns(IndexedText, "task_id digest")
_SLICE = 100  # tasks whose text is held at once
_LONG = 20_000  # words
_VERSION = 20  # words that take as long to read as one more artifact does
_REST = 50  # microseconds for each word, so that a long text which still grows takes a small share of the time
_NO_INPUT = Input([])


class _Known(NamedTuple):
    """What the index has of a task."""

    number: int
    digest: int | None = None
    rests_until: Time | None = None


class _Read(NamedTuple):
    """What is kept of one task's text. The keys of an input that is in the index already are left out."""

    row: Row
    digest: int
    inputs: Hashes
    sketches: Hashes
    outputs: Hashes
    echoed: Hashes  # keys that its output would have too, had it not been given those words
    short: dict[int, Time]  # the key of each short artifact, and since when it may have existed

    @property
    def number(self) -> int:
        return self.row[1]


def update(pks: Collection[int], at: Time, patient: bool) -> None:
    """`patient` leaves long texts that still grow for later. A step that is cut short can be repeated."""
    rows = IndexedText.objects.filter(task__among=pks).values_list("task_id", *_Known._fields)
    known = {pk: _Known(*columns) for pk, *columns in rows}
    number = last_text_number()
    read: dict[int, _Read] = {}
    compare, resting, listed = set(), set(), sorted(pks)
    for start in range(0, len(listed), _SLICE):
        tasks = texts.compared(listed[start : start + _SLICE])
        for pk in tasks.keys() & known.keys() if patient else ():
            if tasks[pk].ended_at is None and (known[pk].rests_until or 0) > now():
                mark_text([pk], Work.INDEX, at, due=known[pk].rests_until or 0)
                resting.add(pk)
                del tasks[pk]
        compare |= carried.concerned(tasks) | {pk for pk, task in tasks.items() if task.decided(QUOTE)}
        prompts, outputs = texts.prompts(tasks), texts.outputs(tasks)
        for pk, task in tasks.items():
            if prompts[pk] or outputs[pk].versions:
                number += pk not in known
                read[pk] = _read(pk, known.get(pk) or _Known(number), task, prompts[pk], outputs[pk])

    quotes = EdgeRow.objects.filter(quoted__isnull=False)
    done = set(pks) - resting
    compare.update(quotes.filter(target__among=done).values_list("task_id", flat=True))
    compare.update(quotes.filter(task__among=done).values_list("task_id", flat=True))
    compare.update(index.tasks_of(_readers(read.values())).values())
    with in_turn(), transaction.atomic():
        mark_text(compare, Work.COMPARE, at)  # First, since what is added below can hide why they were found.
        _TEXTS.upsert([(*text.row, None) for text in read.values()], keys=1)
        forget_text(known.keys() & done - read.keys())
    INPUTS.add(_entries(read.values(), "inputs"))
    OUTPUTS.add(_entries(read.values(), "outputs"))
    SHORT_OUTPUTS.add(_short_entries(read.values()))
    quoting = index.tasks_of(_may_quote(read.values()))
    with in_turn(), transaction.atomic():
        mark_text(set(quoting.values()) - compare, Work.COMPARE, at)
        _DIGESTS.update([(pk, text.digest) for pk, text in read.items()])


def _read(pk: int, text: _Known, task: Task, prompts: list[Prompt], produced: Produced) -> _Read:
    given, digest = Input(prompts) if prompts else _NO_INPUT, crc32(msgspec.msgpack.encode(prompts))
    own, echoed, masks, length = [NO_HASHES], [NO_HASHES], {}, len(given.words)
    short: dict[int, Time] = {}
    for position, version in enumerate(produced.versions):
        output = Output(version)
        if spans := echoes(output, given):
            echoed += [output.keys, sketch_keys(output.sketch)[: output.short]]
            masks[position], output = spans, Output(version, spans)
        own.append(output.keys)
        length += len(output.words) + _VERSION
        if output.short:
            key, since = int(sketch_keys(output.sketch)[0]), version.fragments[0].earliest
            short[key] = min(since, short.get(key, since))
    sketch = given.sketch if len(given.words) >= SHORTEST else b""
    row = (
        *(pk, text.number, max([prompt.latest for prompt in prompts]) if sketch else None, sketch),
        *(produced.step, msgspec.json.encode(masks).decode() if masks else None),
        now() + length * _REST if length > _LONG and task.ended_at is None else None,
    )
    new = digest != text.digest
    inputs, sketches = (given.keys, sketch_keys(sketch)) if new else (NO_HASHES, NO_HASHES)
    return _Read(row, digest, inputs, sketches, np.concatenate(own), np.concatenate(echoed), short)


def _entries(read: Collection[_Read], keys: str) -> Hashes:
    each = [getattr(text, keys) for text in read]
    numbers = np.array([text.number for text in read], np.uint64).repeat([*map(len, each)])
    return index.entries(np.concatenate([NO_HASHES, *each]), numbers)


def _short_entries(read: Collection[_Read]) -> Hashes:
    found = (index.entries(np.fromiter(text.short, np.uint64), text.number) for text in read if text.short)
    return np.concatenate([NO_HASHES, *found])


def _readers(read: Collection[_Read]) -> Hashes:
    """The inputs in the index that may hold passages of these outputs, or did while echoes passed for output."""
    echoed = distinct(_entries(read, "echoed"))
    long = np.concatenate((_entries(read, "outputs"), _among(OUTPUTS, echoed)))
    held = index.keys_of(INPUTS.find(index.keys_of(long), enough=1))
    readers = index.numbers_of(INPUTS.find(_rare(OUTPUTS, distinct(held))))

    since = {int(key): ALWAYS for key in index.keys_of(_among(SHORT_OUTPUTS, echoed))}
    for key, earliest in chain.from_iterable(text.short.items() for text in read):
        since[key] = min(earliest, since.get(key, earliest))
    rare = _rare(SHORT_OUTPUTS, np.fromiter(since, np.uint64))
    return np.concatenate([readers, *_holding(rare, since)])


def _among(tree: Tree, wanted: Hashes) -> Hashes:
    return np.intersect1d(tree.find(index.keys_of(wanted), COMMON + 1), wanted)


def _rare(tree: Tree, keys: Hashes) -> Hashes:
    return index.rare(tree.find(keys, COMMON + 1), keys)


def _holding(keys: Hashes, since: Mapping[int, Time]) -> Iterator[Hashes]:
    """The inputs that have these runs of words. No index serves, but few inputs are later than a live artifact."""
    if not len(keys):
        return
    query = """SELECT input_at, number, sketch FROM indexed_text WHERE (input_at, number) > (%s, %s)
               ORDER BY input_at, number LIMIT 2000"""
    position = (min(since[key] for key in keys.tolist()) - CLOCK_TOLERANCE, 0)
    while rows := select(query, *position):
        _, numbers, sketches = zip(*rows, strict=True)
        found = np.flatnonzero(index.have(sketch_keys(b"".join(sketches)), keys))
        yield np.array(numbers, np.uint64)[np.searchsorted(np.cumsum([*map(len, sketches)]), found, "right")]
        position = rows[-1][:2]


def _may_quote(read: Collection[_Read]) -> Hashes:
    """Those whose input has a key that a few outputs have."""
    found = [NO_HASHES]
    for tree, keys in ((OUTPUTS, "inputs"), (SHORT_OUTPUTS, "sketches")):
        if tree.exists():
            wanted = np.sort(_entries(read, keys))
            hits = tree.find(index.keys_of(wanted), COMMON + 1)
            found.append(index.numbers_of(index.entries_with(wanted, index.rare(hits, distinct(index.keys_of(hits))))))
    return np.concatenate(found)


def drop_forgotten() -> None:
    numbers = IndexedText.objects.values_list("number", flat=True)
    index.keep_only(np.fromiter(numbers.iterator(), np.uint64))
