"""What keeps matching cheap and its memory bounded gives the same results as the plain way."""

import tracemalloc
from random import Random
from zlib import crc32

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tasks.derived.passages import indexing, matching
from tasks.models.derived import EdgeRow
from tasks.models.log import TaskRow
from tasks.queries import texts
from tasks.rules import fingerprints, words
from tasks.rules.passages import Fragment, Prompt, Version
from tasks.rules.quotes import Input, Output
from tests.support import events as ev
from tests.support.recording import send

ODD = 0x9E3779B97F4A7C15


def output(text, echoes=()):
    return Output(Version("a", [Fragment(text, 0, 0)]), echoes)


def stored_keys(some):
    """As the indexes that users have were made. An empty word is a break."""
    grams = [sum(crc32(w) * ODD**n for n, w in enumerate(some[at : at + 8], 1)) % 2**64 for at in range(len(some))]
    windows = [at for at in range(len(some) - 15) if all(some[at : at + 16])]
    return sorted({min(grams[at : at + 9]) * ODD % 2**64 >> 28 for at in windows})


@pytest.mark.parametrize("block", [20, 1000])
def test_keys_are_those_of_stored_indexes_however_they_are_found(monkeypatch, block):
    monkeypatch.setattr(fingerprints, "_BLOCK", block)
    random = Random(0)
    each = [[b"w%d" % random.randrange(50) for _ in range(length)] for length in (0, 7, 15, 16, 17, 0, 90, 15, 40)]
    written = [b" ".join(some).decode() for some in each]
    together = list(fingerprints.with_keys(map(output, written)))
    assert [text.keys.tolist() for text in together] == [*map(stored_keys, each)]
    assert [output(text).keys.tolist() for text in written] == [*map(stored_keys, each)]
    given = Input([Prompt(text, 0, 0) for text in written[6:]])
    broken = [given, output(written[6], [(30, 35), (85, 99)])]
    expected = [[*each[6], b"", *each[7], b"", *each[8]], [*each[6][:30], *[b""] * 5, *each[6][35:85], *[b""] * 5]]
    assert [text.keys.tolist() for text in fingerprints.with_keys(broken)] == [*map(stored_keys, expected)]
    assert [text.sketch for text in broken] == [bytes(crc32(word) % 256 for word in some) for some in expected]
    here, there = together[6].shared_with(given)
    assert here.tolist() == there.tolist() == list(range(75))


@pytest.mark.parametrize("block", range(1, 8))
def test_no_block_ends_inside_a_word(monkeypatch, block):
    text = "Straße 倉庫のAPIを、テスト ที่นี่ हिन्दी में a_b 0.25e-3 İstanbul 안녕 하세요" * 2
    whole = words.words(text)
    monkeypatch.setattr(words, "_BLOCK", block)
    assert words.words(text) == whole and len(list(words.in_blocks(text))) > 10


def test_a_long_text_is_never_held_as_words(monkeypatch):
    monkeypatch.setattr(words, "_BLOCK", 2_000)
    monkeypatch.setattr(fingerprints, "_BLOCK", 1_000)
    text = " ".join(f"{n:05}" for n in range(50_000))
    tracemalloc.start()
    try:
        assert len(output(text).keys) > 5_000
        assert tracemalloc.get_traced_memory()[1] < 5 * len(text)
    finally:
        tracemalloc.stop()


@pytest.mark.django_db
@pytest.mark.parametrize("word", ["w{} ", "w{}"])
def test_parts_read_the_same_at_once_one_by_one_and_in_runs(monkeypatch, word):
    many = ev.chunk("u", "a", at=1)
    many["artifactUpdate"]["artifact"]["parts"] = [{"text": word.format(n)} for n in range(101)]
    odd = [{"text": "a\x00é"}, {"text": ""}, {"raw": "/wBh", "mediaType": "text/plain"}, {"data": {"k": 1}}]
    more = ev.chunk("u", "a", append=True, at=2)
    more["artifactUpdate"]["artifact"]["parts"] = odd
    send(ev.task("u", text='Say "é"\n', at=0), many, more)
    tasks = texts.compared([pk := TaskRow.objects.get().pk])

    def read():
        versions = texts.outputs(tasks)[pk].versions
        made = [(version.text, Output(version).maybe_made_by(version.fragments[0].latest)) for version in versions]
        return texts.prompts(tasks), made, len(versions[0].fragments)

    prompts, made, held = read()
    assert (len(prompts[pk]), len(made), held) == (1, 1 if " " in word else 2, 105)
    monkeypatch.setattr(texts, "_AT_ONCE", 100)
    assert read() == (prompts, made, held)
    monkeypatch.setattr(texts, "_RUN", 10)
    assert read() == (prompts, made, 15)


@pytest.mark.django_db
def test_a_short_artifact_is_found_across_the_slices_of_a_long_input(monkeypatch):
    monkeypatch.setattr(indexing, "_SKETCH", 10)
    send(ev.chunk("u", "a", short := "one two three four five six seven eight", at=1))
    matching.catch_up()
    send(*(ev.task(f"d{n}", text="pad " * n + short, at=5) for n in range(12)))
    matching.catch_up()
    assert EdgeRow.objects.filter(quoted__isnull=False).count() == 12


@pytest.mark.django_db
def test_more_tasks_take_no_more_queries_or_calls_of_numpy(monkeypatch):
    calls, grams = [], fingerprints._grams
    monkeypatch.setattr(fingerprints, "_grams", lambda ids: calls.append(1) or grams(ids))

    def cost(names):
        for name in names:
            asked, made = (" ".join(f"{kind}{name}x{n}" for n in range(20)) for kind in "io")
            send(ev.task(f"t{name}", text=asked), ev.chunk(f"t{name}", "a", made))
        calls.clear()
        with CaptureQueriesContext(connection) as queries:
            matching.catch_up()
        return len(queries), len(calls)

    cost([0])
    assert cost([1, 2]) == cost(range(3, 30))
