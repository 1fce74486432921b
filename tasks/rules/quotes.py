"""Which tasks an input quotes. docs/passages.md has the rule in words."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, TypeVar

import numpy as np

from tasks.rules.arrival import CLOCK_TOLERANCE
from tasks.rules.fingerprints import NO_POSITIONS, Positions, Text, covered, merged, runs
from tasks.rules.passages import MOST_PRODUCERS, PASSAGE, SHORTEST, Prompt, Quote, Span, Version
from tasks.rules.task import SAID
from tasks.rules.units import Time
from tasks.rules.words import count

_CHANCE = 3  # So many words beside boilerplate may agree by chance.
_CONTEXT = 2_500  # characters; markup that a chunk's end splits began within so many

Key = TypeVar("Key")


class Input(Text):
    """A task's user messages as one text, the earliest first."""

    def __init__(self, prompts: Sequence[Prompt]) -> None:
        super().__init__()
        self.prompts, self.starts = sorted(prompts, key=lambda prompt: prompt.earliest), []
        for prompt in self.prompts:
            if len(self):
                self._add_break()
            self.starts.append(len(self))
            self._add(prompt.text)

    def start_of(self, position: int) -> int:
        """Where the message with this word begins."""
        return self.starts[bisect_right(self.starts, position) - 1]

    def prompt_at(self, position: int) -> Prompt:
        return self.prompts[bisect_right(self.starts, position) - 1]


class Output(Text):
    """One version of an artifact, without the words that only repeat its task's input."""

    def __init__(self, version: Version, echoes: Sequence[Span] = ()) -> None:
        super().__init__()
        self.version = version
        self._add(version.text)
        for start, end in echoes:
            self._strike_out(start, end)
        self.short = SHORTEST <= len(self) < PASSAGE and not self._breaks
        self._lengths, self._counted = {0: 0, len(version.fragments): len(self)}, [0, len(version.fragments)]

    def maybe_made_by(self, time: Time) -> int:
        """How many of its words are not known to be later. Two senders' clocks never quite agree."""
        return self._length(bisect_right(self._earliest, time + CLOCK_TOLERANCE))

    def surely_made_before(self, time: Time) -> int:
        return self._length(bisect_left(self._latest, time - CLOCK_TOLERANCE))

    @cached_property
    def _earliest(self) -> list[Time]:
        return list(accumulate((fragment.earliest for fragment in self.version.fragments), max))

    @cached_property
    def _latest(self) -> list[Time]:
        return list(accumulate((fragment.latest for fragment in self.version.fragments), max))

    @cached_property
    def _joined(self) -> tuple[str, list[int]]:
        """Its text, and how much of it each number of fragments makes."""
        return self.version.text, [0, *accumulate(len(fragment.text) for fragment in self.version.fragments)]

    def _length(self, fragments: int) -> int:
        if fragments not in self._lengths:
            # Counted on from the nearest that is known, or a long chat would be read again for each of its turns.
            text, ends = self._joined
            after = bisect_left(self._counted, fragments)
            near = min(self._counted[after - 1 : after + 1], key=lambda known: abs(ends[known] - ends[fragments]))
            start = max(0, min(ends[near], ends[fragments]) - _CONTEXT)
            more = count(text[start : ends[fragments]]) - count(text[start : ends[near]])
            self._lengths[fragments] = self._lengths[near] + more
            self._counted.insert(after, fragments)
        return self._lengths[fragments]


def echoes(output: Output, given: Input) -> list[Span]:
    """The words of an output that its task had been given by then.

    A message that a snapshot is first to show may be a reply to the output, so what came before that is the task's own.
    """
    if not len(given):
        return []
    length = len(output)
    if output.short:
        first = next(given.find(output), None)
        repeats = first is not None and length > output.surely_made_before(given.prompt_at(first).latest)
        return [(0, length)] if repeats else []
    if not given.shares_a_key(output):
        return []
    here, there = output.shared_with(given)
    repeated = np.ones(len(here), bool)
    for first, last in runs(here, there):
        own = output.surely_made_before(given.prompt_at(there[first]).latest)
        repeated[first:last] = here[first:last] + PASSAGE > own
    return covered(here[repeated])


class Passage(NamedTuple):
    output: Output
    here: int  # where it begins in the input
    there: int
    length: int


class Match(NamedTuple):
    """Where an input holds passages of one output."""

    output: Output
    length: int  # of each passage
    here: Positions  # where each begins in the input
    there: Positions  # and in the output

    def only(self, chosen: np.ndarray) -> "Match":
        return self._replace(here=self.here[chosen], there=self.there[chosen])

    def passages(self) -> Iterator[Passage]:
        """The matching passages, each at its full length."""
        for first, last in runs(self.here, self.there):
            yield Passage(self.output, int(self.here[first]), int(self.there[first]), last - first + self.length - 1)

    @property
    def spans(self) -> list[Span]:
        if self.length == PASSAGE:
            return covered(self.here)
        return merged([(start, start + self.length) for start in self.here.tolist()])


def matches(given: Input, outputs: Sequence[Output]) -> list[Match]:
    return [match for output in outputs if len((match := _match(given, output)).here)]


def _match(given: Input, output: Output) -> Match:
    if output.short:
        here = np.fromiter(given.find(output), np.intp)
        return Match(output, len(output), here, np.zeros_like(here))
    return Match(output, PASSAGE, *given.shared_with(output))


def in_time(given: Input, match: Match) -> Match:
    """Drops the passages that their task is known to have produced only later."""
    timely = np.ones(len(match.here), bool)
    for first, last in runs(match.here, match.there):
        made = match.output.maybe_made_by(given.prompt_at(match.here[first]).latest)
        timely[first:last] = match.there[first:last] + match.length <= made
    return match.only(timely)


def quotes(given: Input, by_task: Mapping[int, Sequence[Match]], kept: Mapping[int, Quote]) -> dict[int, Quote]:
    """`by_task` has the matches with every task that could matter. `kept` are quotes whose text is erased."""
    boilerplate = _Boilerplate(by_task)
    found = dict(kept)
    for task, all_matches in by_task.items():
        own = [m for match in all_matches if len((m := in_time(given, boilerplate.removed_from(match))).here)]
        if own:
            quote, old = _quote(given, own), kept.get(task)
            found[task] = Quote(merged(quote.spans + old.spans), quote.artifacts | old.artifacts) if old else quote
    return {
        task: found[task]._replace(shared=bool(equals))
        for task, equals in _without_subsets({task: quote.spans for task, quote in found.items()})
    }


class _Boilerplate:
    """The passages of one input that too many tasks produced."""

    def __init__(self, by_task: Mapping[int, Sequence[Match]]) -> None:
        self.windows, self.short = NO_POSITIONS, set()
        if len(by_task) <= MOST_PRODUCERS:
            return
        windows, short = [], Counter[Span]()
        for found in by_task.values():
            windows.append(np.unique(np.concatenate([NO_POSITIONS, *(m.here for m in found if m.length == PASSAGE)])))
            short.update({(start, m.length) for m in found if m.length < PASSAGE for start in m.here.tolist()})
        self.windows = np.flatnonzero(np.bincount(np.concatenate(windows)) > MOST_PRODUCERS)
        self.short = {passage for passage, tasks in short.items() if tasks > MOST_PRODUCERS}

    def removed_from(self, match: Match) -> Match:
        if match.length < PASSAGE:
            # It is boilerplate too when it lies inside a longer passage that is.
            starts, ends = (np.searchsorted(self.windows, match.here + n) for n in (match.length - PASSAGE, 1))
            common = [(start, match.length) in self.short for start in match.here.tolist()]
            return match.only((starts == ends) & ~np.array(common))
        if not len(self.windows):
            return match
        own = self.windows[np.searchsorted(self.windows, match.here) % len(self.windows)] != match.here
        for first, last in runs(match.here, match.here):
            stretch = own[first:last]
            if not stretch.all() and not any(b - a > _CHANCE for a, b in runs(*[np.flatnonzero(stretch)] * 2)):
                stretch[:] = False
        return match.only(own)


def _quote(given: Input, found: Sequence[Match]) -> Quote:
    """Builds one task's quote. An artifact is left out if another matches the same words and more."""
    spans: dict[str, list[Span]] = defaultdict(list)
    times = defaultdict(list)
    for match in found:
        spans[match.output.version.artifact_id] += match.spans
        times[match.output.version.artifact_id].append(given.prompt_at(match.here[0]).earliest)
    best = _without_subsets({id: merged(some) for id, some in spans.items()})
    # Agents often say what they then deliver, and more is known of the artifact.
    artifacts = {id: min(times[id]) for id, equals in best if id != SAID or not equals}
    return Quote(merged([span for some in spans.values() for span in some]), dict(sorted(artifacts.items())))


def _without_subsets(spans: Mapping[Key, list[Span]]) -> Iterator[tuple[Key, int]]:
    """Drops each candidate whose words are a strict subset of another's, and counts the ties of the rest."""
    groups = defaultdict(list)
    for key, own in spans.items():
        if own:
            groups[tuple(own)].append(key)
    coverings = list(groups)
    starts, ends, owners = np.array([(*span, n) for n, some in enumerate(coverings) for span in some] or [(0, 0, 0)]).T
    for number, some in enumerate(coverings):
        rivals = owners[(starts <= some[0][0]) & (ends >= some[0][1]) & (owners != number)]
        if not any(merged([*coverings[rival], *some]) == [*coverings[rival]] for rival in rivals):
            yield from ((key, len(groups[some]) - 1) for key in groups[some])
