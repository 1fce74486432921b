"""The evidence for a quote: both texts, around each passage. It is read when asked for, and never stored."""

from itertools import islice
from typing import NamedTuple

from tasks.queries import texts
from tasks.rules.task import SAID
from tasks.rules.words import places, plain

MOST = 3
_AROUND = 240  # characters on each side of a passage
_LONGEST = 1_600  # characters of a passage; the middle of a longer one is left out


class Marked(NamedTuple):
    before: str
    passage: str
    after: str
    more_before: bool
    more_after: bool


class Excerpt(NamedTuple):
    artifact_id: str
    words: int
    input: Marked
    output: Marked
    replaced: bool  # the version that is quoted is not the artifact's last


def between(dependent: int, source: int) -> list[Excerpt]:
    """The longest passages first. None once either text is erased."""
    from tasks.queries.outputs import outputs_of
    from tasks.rules import quotes  # They load NumPy, which most pages do not need.

    given = quotes.Input(texts.prompts([dependent])[dependent])
    matches = quotes.matches(given, outputs_of([source]).get(source, []))
    passages = [passage for match in matches for passage in quotes.in_time(given, match).passages()]
    passages.sort(key=lambda p: (-p.length, p.output.version.artifact_id == SAID, p.output.version.replaced, p.here))
    chosen: list[quotes.Passage] = []
    for p in passages:
        if len(chosen) < MOST and not any(c.here <= p.here and p.here + p.length <= c.here + c.length for c in chosen):
            chosen.append(p)
    return [
        Excerpt(
            output.version.artifact_id,
            length,
            _marked(given.prompt_at(here).text, here - given.start_of(here), length),
            _marked(output.version.text, there, length),
            output.version.replaced,
        )
        for output, here, there, length in chosen
    ]


def _marked(raw: str, first: int, length: int) -> Marked:
    text = plain(raw)
    spans = list(islice(places(text), first, first + length))
    start, end = spans[0][0], spans[-1][1]
    passage = text[start:end]
    if len(passage) > _LONGEST:
        passage = f"{passage[: _LONGEST // 2]} […] {passage[-_LONGEST // 2 :]}"
    before, after = text[max(0, start - _AROUND) : start], text[end : end + _AROUND]
    return Marked(before, passage, after, start > _AROUND, len(text) > end + _AROUND)
