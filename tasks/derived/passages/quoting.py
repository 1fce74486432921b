"""Compares tasks' inputs with the outputs that the index points to, and keeps the quotes as edges."""

from collections.abc import Collection, Iterator, Mapping

import msgspec
import numpy as np

from tasks.db import hints
from tasks.db.sql import Columns
from tasks.derived import upkeep
from tasks.derived.passages import carried, index
from tasks.derived.passages.index import COMMON, OUTPUTS, SHORT_OUTPUTS
from tasks.eventlog import changes
from tasks.eventlog.names import load as load_names
from tasks.eventlog.record import decision_event
from tasks.models.derived import EdgeRow
from tasks.models.log import TaskRow
from tasks.queries import texts
from tasks.queries.outputs import outputs_of
from tasks.rules import quotes
from tasks.rules.events import Decision, Event
from tasks.rules.fingerprints import NO_HASHES, Hashes, distinct, sketch_keys
from tasks.rules.passages import DISMISS, KEPT_QUOTE, PASSAGE, QUOTE, Quote
from tasks.rules.quotes import Input, Match, Output
from tasks.rules.review import about
from tasks.rules.task import Task

_EDGES = Columns(EdgeRow, "task_id number named_agent named_id target_id quoted shared")
_SLICE = 50  # tasks whose input is held at once
_HELD_WORDS = 1_000_000  # of outputs, from one input to the next


def update(pks: Collection[int]) -> None:
    renamed = load_names()
    for some, tasks, found in _compare(pks):
        names = _names({source for by_source in found.values() for source in by_source})
        wanted = []
        for pk, by_source in found.items():
            dismissed = {subject for subject, (_, decision) in tasks[pk].decided(DISMISS).items() if decision.value}
            for source, quote in by_source.items():
                agent, task_id = names[source]
                if not dismissed or about(renamed.first(agent), task_id) not in dismissed:
                    wanted.append((pk, -source, agent, task_id, source, _encode(quote.artifacts), quote.shared))
        stored = EdgeRow.objects.filter(task__among=some, number__lt=0).values_list(*_EDGES.names)
        upkeep.replace(_EDGES, stored, wanted, then=_tell)


def _tell(edges: list[tuple[int, int]]) -> None:
    changes.mark({task for task, _ in edges})
    hints.announce(-number for _, number in edges)


def records(erased: Collection[int]) -> list[Event]:
    """Decisions that keep the quotes from and of these tasks, for when their text is gone. They hold no text."""
    erased = set(erased)
    readers = EdgeRow.objects.filter(target__among=erased, quoted__isnull=False).values_list("task_id", flat=True)
    events, renamed = [], load_names()
    for _, tasks, found in _compare({*erased, *readers}):
        names = _names({source for by_source in found.values() for source in by_source})
        for pk, by_source in found.items():
            for source in by_source if pk in erased else erased.intersection(by_source):
                (agent, task_id), quote = names[source], _encode(by_source[source]._replace(shared=False))
                detail = {"agent": agent, "taskId": task_id, "quote": quote}
                decision = Decision(QUOTE, about(renamed.first(agent), task_id), "kept", detail=detail)
                id = KEPT_QUOTE + about(decision.subject, quote)
                events.append(decision_event(tasks[pk].agent, tasks[pk].id, decision, id))
    return events


def _compare(pks: Collection[int]) -> Iterator[tuple[list[int], dict[int, Task], dict[int, dict[int, Quote]]]]:
    """A slice at a time: its row ids, its tasks that are compared, and the quotes of each by source."""
    listed, held = sorted(pks), _Outputs()
    for start in range(0, len(listed), _SLICE):
        tasks = texts.compared(some := listed[start : start + _SLICE])
        prompts, kept, listing = texts.prompts(tasks), _kept(tasks), carried.sources(tasks)
        inputs = {pk: Input(prompts[pk]) for pk in tasks}
        short_keys = {pk: distinct(sketch_keys(given.sketch)) for pk, given in inputs.items()}
        long = OUTPUTS.find(np.concatenate([NO_HASHES, *(given.keys for given in inputs.values())]), COMMON + 1)
        short = SHORT_OUTPUTS.find(np.concatenate([NO_HASHES, *short_keys.values()]), COMMON + 1)
        owners = index.tasks_of(index.numbers_of(np.concatenate((long, short))))
        found = {}
        for pk, given in inputs.items():
            hits = _Hits(long, owners), _Hits(short, owners)
            matches = held.matches(given, (hits[0].rare(given.keys) | hits[1].rare(short_keys[pk])) - {pk})
            # Common keys lead to no quote, but their outputs show whether what was found is boilerplate.
            matched = [given.fingerprints[m.here] for own in matches.values() for m in own if m.length == PASSAGE]
            if any(m.length < PASSAGE for own in matches.values() for m in own):
                matched = [given.keys]
            witnesses = hits[0].some(distinct(np.concatenate([NO_HASHES, *matched])))
            matches |= held.matches(given, witnesses - matches.keys() - {pk})
            found[pk] = quotes.quotes(given, matches, kept.get(pk, {}))
            for source, artifacts in listing.get(pk, {}).items():
                old = found[pk].get(source, Quote([], {}))
                found[pk][source] = Quote(old.spans, artifacts | old.artifacts)
        yield some, tasks, found


class _Hits:
    """Entries of the index, and the tasks that their numbers stand for."""

    def __init__(self, entries: Hashes, owners: Mapping[int, int]) -> None:
        self.entries, self.owners = entries, owners

    def rare(self, keys: Hashes) -> set[int]:
        return self.some(index.rare(self.entries, keys))

    def some(self, keys: Hashes) -> set[int]:
        numbers = distinct(index.numbers_of(index.entries_with(self.entries, keys, COMMON)))
        return {self.owners[number] for number in numbers.tolist() if number in self.owners}


class _Outputs:
    """Outputs that were read, kept for a while since many inputs may quote one."""

    def __init__(self) -> None:
        self._held: dict[int, list[Output]] = {}
        self._words = 0

    def matches(self, given: Input, pks: set[int]) -> dict[int, list[Match]]:
        if missing := pks - self._held.keys():
            if self._words > _HELD_WORDS:
                self._held, self._words = {pk: self._held[pk] for pk in pks - missing}, 0
            read = outputs_of(missing)
            self._held |= {pk: read.get(pk, []) for pk in missing}
            self._words += sum(len(output) for outputs in read.values() for output in outputs)
        return {pk: found for pk in pks if (found := quotes.matches(given, self._held[pk]))}


def _kept(tasks: Mapping[int, Task]) -> dict[int, dict[int, Quote]]:
    decisions = ((pk, decision) for pk, task in tasks.items() for _, decision in task.decided(QUOTE).values())
    kept = [(pk, *read) for pk, decision in decisions if (read := _read_kept(decision.detail))]
    if not kept:
        return {}
    named = TaskRow.objects.filter(a2a_id__among={task_id for _, (_, task_id), _ in kept}, agent__match_text=True)
    sources = {(agent, task_id): pk for agent, task_id, pk in named.values_list("agent__name", "a2a_id", "pk")}
    found: dict[int, dict[int, Quote]] = {pk: {} for pk, _, _ in kept}
    for pk, name, quote in kept:
        if (source := sources.get(name)) and source != pk:
            found[pk][source] = quote
    return found


def _read_kept(detail: Mapping[str, str]) -> tuple[tuple[str, str], Quote] | None:
    """None if it came damaged in an export. Raising would stop the queue for every task."""
    try:
        name, quote = (detail["agent"], detail["taskId"]), msgspec.json.decode(detail["quote"], type=Quote)
    except (KeyError, msgspec.DecodeError):
        return None
    return (name, quote) if quote.artifacts and all(0 <= start < end < 2**31 for start, end in quote.spans) else None


def _names(pks: Collection[int]) -> dict[int, tuple[str, str]]:
    rows = TaskRow.objects.filter(pk__among=pks).values_list("pk", "agent__name", "a2a_id")
    return {pk: (agent, task_id) for pk, agent, task_id in rows}


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()
