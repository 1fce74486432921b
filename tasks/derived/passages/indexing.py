"""Puts the text of changed tasks into the index, and queues the tasks whose quotes it may change."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, count, islice
from typing import NamedTuple
from zlib import crc32

import msgspec
import numpy as np
from django.db import transaction

from tasks.clock import now
from tasks.db.sql import Columns, Row, among, in_turn, many, select, select_at_once
from tasks.derived.passages import carried, index
from tasks.derived.passages.index import COMMON, INPUTS, OUTPUTS, SHORT_OUTPUTS, Tree
from tasks.eventlog.changes import forget_text, last_text_number, mark_text
from tasks.models.passages import IndexedText, Work
from tasks.queries import texts
from tasks.rules.arrival import CLOCK_TOLERANCE
from tasks.rules.fingerprints import NO_HASHES, Hashes, distinct, sketch_keys, with_keys
from tasks.rules.passages import QUOTE, SHORTEST, Prompt
from tasks.rules.quotes import Input, Output, echoes
from tasks.rules.task import Task
from tasks.rules.units import ALWAYS, Time

_TEXTS = Columns(IndexedText, "task_id number input_at sketch step echoes rests_until digest")
_DIGESTS = Columns(IndexedText, "task_id digest")
_SLICE = 200  # tasks whose text is held at once
_SKETCH = 2**19  # words of input that are looked up at once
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

    number: int
    row: Row
    digest: int
    inputs: list[Hashes]
    sketch: bytes
    outputs: list[Hashes]
    echoed: list[Hashes]  # keys that its output would have too, had it not been given those words
    short: dict[int, Time]  # the key of each short artifact, and since when it may have existed


def update(pks: Collection[int], at: Time, patient: bool) -> None:
    """`patient` leaves long texts that still grow for later. A step that is cut short can be repeated."""
    query = f"SELECT task_id, number, digest, rests_until FROM indexed_text WHERE task_id {among()}"
    known = {pk: _Known(*columns) for pk, *columns in select_at_once(4, query, many(pks))}
    numbers = count(last_text_number() + 1)
    read: dict[int, _Read] = {}
    compare, resting, listed = set(), set(), sorted(pks)
    for start in range(0, len(listed), _SLICE):
        tasks = texts.compared(listed[start : start + _SLICE])
        for pk in tasks.keys() & known.keys() if patient else ():
            if tasks[pk].ended_at is None and (known[pk].rests_until or 0) > now():
                mark_text([pk], Work.INDEX, at, due=known[pk].rests_until or 0)
                resting.add(pk)
                del tasks[pk]
        compare |= carried.concerned(tasks) | {pk for pk, t in tasks.items() if t.decisions and t.decided(QUOTE)}
        read |= _read_all(tasks, known, numbers)

    done = set(pks) - resting
    quotes = "SELECT task_id FROM edge WHERE quoted IS NOT NULL AND"
    query = f"{quotes} target_id {among()} UNION {quotes} task_id {among()}"
    compare.update(pk for (pk,) in select_at_once(1, query, *[many(done)] * 2))
    outputs = _entries(read.values(), "outputs")
    compare.update(index.tasks_of(_readers(read.values(), outputs)).values())
    new = {pk: text for pk, text in read.items() if text.sketch}  # Their digests say that their inputs are in.
    with in_turn(), transaction.atomic():
        mark_text(compare, Work.COMPARE, at)  # First, since what is added below can hide why they were found.
        _TEXTS.upsert([(*text.row, None if text.sketch else text.digest) for text in read.values()], keys=1)
        if gone := known.keys() & done - read.keys():
            forget_text(gone)
    inputs = _entries(new.values(), "inputs")
    INPUTS.add(inputs)
    OUTPUTS.add(outputs)
    SHORT_OUTPUTS.add(_short_entries(read.values()))
    if new:
        quoting = index.tasks_of(_may_quote(new.values(), inputs))
        with in_turn(), transaction.atomic():
            mark_text(set(quoting.values()) - compare, Work.COMPARE, at)
            _DIGESTS.update([(pk, text.digest) for pk, text in new.items()])


def _read_all(tasks: Mapping[int, Task], known: Mapping[int, _Known], numbers: Iterator[int]) -> dict[int, _Read]:
    prompts, produced = texts.prompts(tasks), texts.outputs(tasks)
    inputs = with_keys(Input(prompts[pk]) for pk in tasks if pk in prompts)
    outputs = with_keys(Output(version) for pk in tasks for version in produced[pk].versions)
    read = {}
    for pk, task in tasks.items():
        versions, step = produced[pk]
        if pk in prompts or versions:
            text, given = known.get(pk) or _Known(next(numbers)), next(inputs) if pk in prompts else _NO_INPUT
            read[pk] = _read(pk, text, task, prompts.get(pk, []), given, islice(outputs, len(versions)), step)
    return read


def _read(
    pk: int, text: _Known, task: Task, prompts: list[Prompt], given: Input, outputs: Iterable[Output], step: int
) -> _Read:
    own, echoed, masks, length = [], [], {}, len(given)
    short: dict[int, Time] = {}
    sketch, digest = given.sketch if length >= SHORTEST else b"", crc32(msgspec.msgpack.encode(prompts))
    for position, output in enumerate(outputs):
        if prompts and (spans := echoes(output, given)):
            echoed += [output.keys, sketch_keys(output.sketch)[:1] if output.short else NO_HASHES]
            masks[position], output = spans, Output(output.version, spans)
        own.append(output.keys)
        length += len(output) + _VERSION
        if output.short:
            key, since = int(sketch_keys(output.sketch)[0]), output.version.fragments[0].earliest
            short[key] = min(since, short.get(key, since))
    row = (
        *(pk, text.number, max([prompt.latest for prompt in prompts]) if sketch else None, sketch),
        *(step, msgspec.json.encode(masks).decode() if masks else None),
        now() + length * _REST if length > _LONG and task.ended_at is None else None,
    )
    inputs, sketch = ([given.keys], sketch) if sketch and digest != text.digest else ([], b"")
    return _Read(text.number, row, digest, inputs, sketch, own, echoed, short)


def _entries(read: Collection[_Read], keys: str) -> Hashes:
    each = [some for text in read for some in getattr(text, keys)]
    numbers = np.array([text.number for text in read for _ in getattr(text, keys)], np.uint64)
    return index.entries(np.concatenate([NO_HASHES, *each]), numbers.repeat([*map(len, each)]))


def _short_entries(read: Collection[_Read]) -> Hashes:
    found = (index.entries(np.fromiter(text.short, np.uint64), text.number) for text in read if text.short)
    return np.concatenate([NO_HASHES, *found])


def _sketch_entries(read: Collection[_Read]) -> Iterator[Hashes]:
    """Some at a time, since there is one for each word."""
    some, held = [NO_HASHES], 0
    for text in read:
        for start in range(0, len(text.sketch), _SKETCH):
            some.append(index.entries(sketch_keys(text.sketch[start : start + _SKETCH + SHORTEST - 1]), text.number))
            if (held := held + len(some[-1])) >= _SKETCH:
                yield np.concatenate(some)
                some, held = [NO_HASHES], 0
    yield np.concatenate(some)


def _readers(read: Collection[_Read], outputs: Hashes) -> Hashes:
    """The inputs in the index that may hold passages of these outputs, or did while echoes passed for output."""
    echoed = distinct(_entries(read, "echoed"))
    long = np.concatenate((outputs, _among(OUTPUTS, echoed)))
    held = index.keys_of(INPUTS.find(index.keys_of(long), enough=1))
    readers = index.numbers_of(INPUTS.find(_rare(OUTPUTS, distinct(held))))

    since = {int(key): ALWAYS for key in index.keys_of(_among(SHORT_OUTPUTS, echoed))}
    for key, earliest in chain.from_iterable(text.short.items() for text in read if text.short):
        since[key] = min(earliest, since.get(key, earliest))
    rare = _rare(SHORT_OUTPUTS, np.fromiter(since, np.uint64))
    return np.concatenate([readers, *_holding(rare, since)])


def _among(tree: Tree, wanted: Hashes) -> Hashes:
    return np.intersect1d(tree.find(index.keys_of(wanted), COMMON + 1), wanted, assume_unique=True)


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


def _may_quote(read: Collection[_Read], inputs: Hashes) -> Hashes:
    """Those whose input has a key that a few outputs have."""
    found = [NO_HASHES]
    for tree, entries in ((OUTPUTS, [inputs]), (SHORT_OUTPUTS, _sketch_entries(read))):
        for wanted in map(np.sort, entries if tree.exists() else ()):
            hits = tree.find(index.keys_of(wanted), COMMON + 1)
            found.append(index.numbers_of(index.entries_with(wanted, index.rare(hits, distinct(index.keys_of(hits))))))
    return np.concatenate(found)


def drop_forgotten() -> None:
    numbers = IndexedText.objects.values_list("number", flat=True)
    index.keep_only(np.fromiter(numbers.iterator(), np.uint64))
