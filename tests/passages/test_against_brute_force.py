"""The index finds just what a plain reading of the passage rule finds, in whatever order the events come."""

import json
from random import Random

import pytest
from django.db import transaction

from tasks.derived.passages import index, matching
from tasks.models.derived import EdgeRow
from tasks.rules import quotes
from tasks.services.rebuild import rebuild
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db
MOST_PRODUCERS = 2


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr(quotes, "MOST_PRODUCERS", MOST_PRODUCERS)
    monkeypatch.setattr(index, "_FULL", 16)


def story(random):
    """Tasks whose inputs and outputs are cut from the same few documents, at lengths around each threshold."""
    documents = [[f"w{d}x{n}" for n in range(random.choice([9, 15, 24, 40]))] for d in range(4)]
    fillers = (f"filler{n}" for n in range(10**6))

    def cutting():
        document = random.choice(documents)
        if random.random() < 0.5:
            return document
        start = random.randrange(6)
        return document[start : start + random.choice([7, 8, 15, 16, 17, 21, 30])]

    def text(cuttings):
        return [word for _ in range(cuttings) for word in [*cutting(), *[next(fillers)][: random.randrange(2)]]]

    tasks = {}
    for name in "abcdefg":
        began = random.randrange(60)
        inputs = [(began + 20 * n, text(random.randrange(3)) or ["go"]) for n in range(random.randint(1, 2))]
        outputs = [(began + 1 + 9 * n, random.choice("xy"), text(1) or ["ok"]) for n in range(random.randrange(4))]
        tasks[name] = (inputs, outputs)
    return tasks


def events_of(tasks, random):
    def reshaped(words):
        return random.choice([" ".join(words), ",\n> ".join(words).upper(), json.dumps("\n".join(words))])

    for name, (inputs, outputs) in tasks.items():
        yield from (ev.message(name, reshaped(words), at=at) for at, words in inputs)
        for at, artifact, words in outputs:
            whole = " ".join(words)
            cut = random.randrange(1, len(whole))
            yield ev.chunk(name, artifact, whole[:cut], at=at)
            yield ev.chunk(name, artifact, whole[cut:], append=True, at=at + 0.1)


def places(passage, words):
    return [start for start in range(len(words)) if words[start : start + len(passage)] == passage]


def own_passages(inputs, outputs):
    """Each passage of a task's output, with its time."""
    for at, _, words in outputs:
        length = 16 if len(words) >= 16 else len(words)
        starts = range(len(words) - length + 1) if length >= 8 else ()
        given = [s for s in starts if any(sent <= at and places(words[s : s + length], text) for sent, text in inputs)]
        for start in starts:
            if all(abs(start - other) >= length for other in given):
                yield at, words[start : start + length]


def expected(tasks):
    found = {}
    for reader, (inputs, _) in tasks.items():
        held = {}  # by (message, start, length): whether each task that produced it did so in time
        for source in tasks.keys() - {reader}:
            for at, passage in own_passages(*tasks[source]):
                for message, (sent, words) in enumerate(inputs):
                    for start in places(passage, words):
                        producers = held.setdefault((message, start, len(passage)), {})
                        producers[source] = producers.get(source) or at <= sent
        boilerplate = {place for place, producers in held.items() if len(producers) > MOST_PRODUCERS}
        accounts = {}
        for (message, start, length), producers in held.items():
            if any(
                m == message and s <= start and start + length <= s + n and n in (16, length) for m, s, n in boilerplate
            ):
                continue
            for source in (source for source, in_time in producers.items() if in_time):
                if length < 16 or not by_chance(source, message, start, held, boilerplate):
                    accounts.setdefault(source, set()).update((message, start + n) for n in range(length))
        for source, words in accounts.items():
            if not any(words < other for other in accounts.values()):
                found[reader, source] = sum(words == other for other in accounts.values()) > 1
    return found


def by_chance(source, message, start, held, boilerplate):
    """Whether a task's match goes beyond boilerplate by no more than three words in a row."""
    first = last = start
    while source in held.get((message, first - 1, 16), ()):
        first -= 1
    while source in held.get((message, last + 1, 16), ()):
        last += 1
    stretch = "".join("b" if (message, s, 16) in boilerplate else "o" for s in range(first, last + 1))
    return "b" in stretch and "oooo" not in stretch


def quoted():
    matching.catch_up()
    rows = EdgeRow.objects.filter(quoted__isnull=False).values_list("task__a2a_id", "target__a2a_id", "shared")
    return {(reader, source): shared for reader, source, shared in rows}


def test_the_index_agrees_with_brute_force():
    seen = set()
    for seed in range(40):
        random = Random(seed)
        tasks = story(random)
        events = [event | {"id": f"e{n}"} for n, event in enumerate(events_of(tasks, random))]
        random.shuffle(events)
        size, wanted = random.choice([5, 12, 100]), expected(tasks)
        with transaction.atomic():
            for start in range(0, len(events), size):
                send(*events[start : start + size])
                matching.catch_up()
            assert quoted() == wanted, seed
            if seed % 4 == 0:
                rebuild()
                assert quoted() == wanted, seed
            transaction.set_rollback(True)
        seen.update(wanted.values())
    assert seen == {True, False}
