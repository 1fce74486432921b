"""Quotes through time: erasure, decisions, settings, and shapes that real agents have."""

from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import InterfaceError, connection

from tasks.derived.passages import indexing, matching
from tasks.eventlog.record import decide
from tasks.models.agents import Agent
from tasks.models.derived import MessageRow
from tasks.models.log import EventRow, TaskRow
from tasks.models.passages import IndexedText, IndexNode, TextChange
from tasks.queries import excerpts, outputs
from tasks.queries.tasks import get_task
from tasks.rules import quotes
from tasks.rules.access import COMMAND_LINE
from tasks.rules.events import Decision
from tasks.rules.passages import QUOTE, Fragment, Version
from tasks.rules.periods import DAY
from tasks.rules.units import SECOND
from tasks.rules.words import words
from tasks.services import erasure, exports
from tasks.services.rebuild import rebuild
from tests.support import events as ev
from tests.support.recording import levels, report, send, task

pytestmark = pytest.mark.django_db


def prose(name, length=30):
    return " ".join(f"{name}{n}" for n in range(length))


def canceled(task_id, text, at=0, **envelope):
    return [
        ev.task(task_id, at=at, **envelope),
        ev.chunk(task_id, "draft", text, append=True, at=at + 1, **envelope),
        ev.status(task_id, "canceled", at=at + 2, **envelope),
    ]


def says(task_id, text, state="working", **envelope):
    event = ev.status(task_id, state, **envelope)
    event["statusUpdate"]["status"]["message"] = {"messageId": text, "role": "ROLE_AGENT", "parts": [{"text": text}]}
    return event


def quoted_by(task_id):
    return [reference["taskId"] for reference in task(task_id)["references"]]


def pk(task_id):
    return TaskRow.objects.get(a2a_id=task_id).pk


def erase(task_id):
    call_command("erase", "worker", task_id, "--reason", "Asked for")


@pytest.mark.parametrize("erased", [["u"], ["d"], ["u", "d"], ["d", "u"]])
def test_erasure_drops_the_fingerprints_and_keeps_the_edge(erased):
    send(*canceled("u", prose("secret")), ev.task("d", text=f"Use {prose('secret')}", at=5))
    warnings = task("d")["warnings"]
    assert excerpts.between(pk("d"), pk("u"))
    for task_id in erased:
        erase(task_id)
    assert excerpts.between(pk("d"), pk("u")) == []
    assert not IndexedText.objects.filter(task__a2a_id__in=erased).exists()
    numbers = {int.from_bytes(bytes(n.entries)[:3], "little") for n in IndexNode.objects.all() if n.entries}
    assert numbers == set(IndexedText.objects.values_list("number", flat=True))
    assert len(erased) == 1 or b"secret" not in b"".join(exports.lines())
    rebuild()
    assert task("d")["warnings"] == warnings != []


def test_text_that_comes_before_the_sweep_does_not_keep_erased_fingerprints(monkeypatch):
    send(*canceled("u", prose("secret")))
    monkeypatch.setattr(erasure.freshness, "for_command", lambda: None)  # It would sweep before the next text came.
    erasure.erase(COMMAND_LINE, "worker", "u", "Asked for")
    send(ev.task("later", text="Too short", at=5))
    matching.catch_up(sweep=False)
    matching.catch_up()
    assert IndexedText.objects.get().task_id == pk("later")
    assert not any(node.entries for node in IndexNode.objects.all())


def test_an_erased_retry_still_accounts_for_its_words():
    retry = [ev.task("retry", at=3), ev.chunk("retry", "a", prose("w", 60), last=True, at=4)]
    send(*canceled("u", prose("w")), *retry, ev.task("d", text=prose("w", 60), at=5))
    erase("retry")
    rebuild()
    assert (quoted_by("d"), levels("d")) == (["retry"], {})


def test_keeping_a_quote_does_not_put_off_its_readers_retention(monkeypatch):
    monkeypatch.setattr(erasure, "_SLICE", 1)
    send(ev.chunk("u", "a", prose("w"), at=0), ev.status("u", "completed", at=1))
    send(ev.task("d", "completed", text=prose("w"), at=5))
    EventRow.objects.update(received_at=DAY)
    assert sum(erasure.expire(1)) == 2
    rebuild()
    assert quoted_by("d") == ["u"]
    assert not any(node.entries for node in IndexNode.objects.all())


@pytest.mark.parametrize("turned_off", ["writer", "worker"])
def test_matching_is_turned_off_and_on_for_either_agent(turned_off):
    send(*canceled("u", prose("w"), agent="writer"), ev.task("d", text=prose("w"), at=5))
    agent = Agent.objects.filter(name=turned_off)
    for on in (True, False, True):
        agent.update(match_text=on)
        matching.mark_agent(agent.get())
        assert levels("d") == ({"u": "confirmed"} if on else {})
        assert IndexedText.objects.filter(task__agent__name=turned_off).exists() == on


def test_a_chat_with_automatic_references_is_not_flagged_by_its_own_history():
    send(*canceled("u", prose("w")), ev.task("next", text=prose("w"), at=5))
    send(ev.task("elsewhere", text=prose("w"), context="c2", at=5))
    Agent.objects.update(automatic_references=True)
    assert (levels("next"), levels("elsewhere")) == ({"u": "possible"}, {"u": "confirmed"})


def test_what_comes_with_a_cancel_is_no_output_but_what_comes_with_completion_is():
    send(says("stopped", prose("s"), "canceled", at=1), says("done", prose("d"), "completed", at=1))
    send(ev.task("d", text=f"{prose('s')} {prose('d')}", references=["stopped"], at=5))
    assert (quoted_by("d"), levels("d")) == (["stopped", "done"], {})


def test_messages_that_end_without_a_space_are_read_both_ways():
    send(says("u", prose("a", 10), at=1), says("u", prose("b", 10), at=2), ev.status("u", "canceled", at=3))
    send(ev.task("d", text=f"{prose('a', 10)}\n{prose('b', 10)}", at=5))
    assert levels("d") == {"u": "confirmed"}


def test_a_paste_in_mid_stream_counts_only_what_had_been_written():
    send(ev.chunk("u", "a", prose("a", 10), at=1), ev.chunk("u", "a", " " + prose("b", 10), append=True, at=10))
    text = f"{prose('a', 10)} {prose('b', 10)}"
    send(ev.task("early", text=text, at=5), ev.task("at once", text=text, at=9.9), ev.task("late", text=text, at=15))
    assert [quoted_by(name) for name in ("early", "at once", "late")] == [[], ["u"], ["u"]]


@pytest.mark.parametrize("length", [9, 30])
def test_an_artifact_that_a_later_snapshot_shows_may_have_been_there_all_along(length):
    send(ev.task("d", text=f"See {prose('w', length)} please", at=5))
    assert quoted_by("d") == []
    snapshot = ev.task("u", "canceled", at=50)
    snapshot["task"]["artifacts"] = [{"artifactId": "a", "parts": [{"text": prose("w", length)}]}]
    send(snapshot)
    assert levels("d") == {"u": "confirmed"}


def test_an_artifact_that_is_sent_whole_as_it_grows_is_one_version():
    send(*(ev.chunk("u", "a", prose("w", 150 * n), at=n) for n in range(1, 5)))
    send(ev.task("d", text=prose("w", 600), at=2), ev.chunk("u", "a", "Rewritten", at=9))
    assert quoted_by("d") == ["u"]
    [excerpt] = excerpts.between(pk("d"), pk("u"))
    assert (excerpt.words, excerpt.replaced, len(outputs.outputs_of([pk("u")])[pk("u")])) == (300, True, 2)


@pytest.mark.parametrize("producers", [10, 11, 60])
def test_words_that_agree_by_chance_beside_boilerplate_are_no_quote(producers):
    for n in range(producers):
        send(*canceled(f"u{n}", f"{prose(f'own{n}x')} {prose('footer')}"))
    send(ev.task("chance", text=f"own3x29 {prose('footer')}", at=5))
    send(ev.task("whole", text=f"{prose('own3x')} {prose('footer')}", at=5))
    assert quoted_by("chance") == (["u3"] if producers == 10 else [])
    assert levels("whole") == {"u3": "confirmed"}


def test_a_passage_stops_being_quoted_when_it_becomes_boilerplate():
    send(*canceled("u", prose("footer")), ev.task("d", text=prose("footer"), at=5))
    assert levels("d") == {"u": "confirmed"}
    send(*(event for n in range(40) for event in canceled(f"u{n}", prose("footer"), at=10)))
    assert quoted_by("d") == []


def test_equal_hashes_are_no_match():
    """These two words have the same CRC-32."""
    send(*canceled("u", f"{prose('a', 8)} plumless {prose('b', 8)}"))
    send(ev.task("d", text=f"{prose('a', 8)} buckeroo {prose('b', 8)}", at=5))
    assert quoted_by("d") == []


def test_a_long_text_that_still_grows_waits_its_turn_but_not_for_a_reader(monkeypatch):
    monkeypatch.setattr(indexing, "_LONG", 10)
    monkeypatch.setattr(indexing, "_REST", 10**9)
    send(ev.chunk("u", "a", prose("a"), at=1))
    matching._take_a_round()
    send(ev.chunk("u", "a", " " + prose("b"), append=True, at=2), ev.task("d", text=prose("b"), at=5))
    matching._take_a_round()
    assert not TaskRow.objects.get(a2a_id="d").edges.exists() and TextChange.objects.exists()
    assert quoted_by("d") == ["u"]


def test_a_round_that_fails_half_way_is_repeated(monkeypatch):
    def lost(entries):
        raise InterfaceError("The connection is closed")

    send(*canceled("u", prose("w")), ev.task("d", text=prose("w"), at=5))
    with monkeypatch.context() as patch, pytest.raises(InterfaceError):
        patch.setattr(indexing.OUTPUTS, "add", lost)
        matching.catch_up()
    assert levels("d") == {"u": "confirmed"}


def test_the_excerpt_marks_the_passage_in_both_texts():
    send(*canceled("u", f"Intro. {prose('w', 16)}, and then it was cu"))
    send(ev.task("d", text='{"notes": "Read:\\n' + prose("W", 16) + '!"}', at=5))
    report()
    [excerpt] = excerpts.between(pk("d"), pk("u"))
    assert excerpt.input == ('{"notes": "Read:\n', prose("W", 16), '!"}', False, False)
    assert excerpt.output == ("Intro. ", prose("w", 16), ", and then it was cu", False, False)


@pytest.mark.parametrize("length", [9, 30])
def test_a_draft_stays_output_when_a_poll_shows_a_reply_that_repeats_it(length):
    send(ev.task("u", at=0), ev.chunk("u", "a", prose("w", length), append=True, at=1))
    polled = ev.task("u", "canceled", at=20)
    polled["task"]["history"].append(ev.message("u", f"Shorten this: {prose('w', length)}")["message"])
    send(polled, source="poll")
    send(ev.task("d", text=prose("w", length), at=25))
    assert levels("d") == {"u": "confirmed"}


@pytest.mark.parametrize(
    "damage",
    [
        {"agent": None},
        {"quote": None},
        {"quote": "[[[0,"},
        {"quote": '{"spans": 1}'},
        {"quote": "[[[0,30]],{},false]"},
        {"quote": f'[[[0,{10**19}]],{{"draft":1}},false]'},
        {"taskId": "odd"},
    ],
)
def test_a_damaged_kept_quote_holds_up_no_other_task(damage):
    send(*canceled("u", prose("w")), ev.task("odd", at=4), ev.task("d", text=prose("w"), at=5))
    detail = {"agent": "worker", "taskId": "u", "quote": '[[[0,30]],{"draft":1},false]'} | damage
    decide("worker", "odd", Decision(QUOTE, "u", "kept", detail={k: v for k, v in detail.items() if v}))
    matching.mark([pk("odd")])
    assert (levels("d"), quoted_by("odd")) == ({"u": "confirmed"}, [])


@pytest.mark.parametrize("order", [1, -1])
def test_the_words_made_by_each_time_are_counted_without_reading_all_again(monkeypatch, order):
    text = '<p class="a b">Caf\\u00e9 &amp; [some link](https://example.org/a/b) text</p>\\n' * 1_000
    pieces = [text[start : start + 797] for start in range(0, len(text), 797)]
    output = quotes.Output(Version("a", [Fragment(piece, n * SECOND, n * SECOND) for n, piece in enumerate(pieces)]))
    read = []
    monkeypatch.setattr(quotes, "count", lambda some: read.append(len(some)) or len(words(some)))
    for n in range(len(pieces))[::order]:
        assert output.maybe_made_by(n * SECOND) == len(words("".join(pieces[: n + 1])))
    assert sum(read) < 10 * len(text)


@pytest.mark.parametrize("between", ["", "\n"])
def test_an_artifact_is_found_whether_or_not_its_reader_broke_lines_between_its_parts(between):
    text = prose("word")
    parts = [text[start : start + 25] for start in range(0, len(text), 25)]
    send(*(ev.chunk("u", "a", part, append=True, at=1) for part in parts), ev.status("u", "canceled", at=2))
    send(ev.task("d", text=between.join(parts), at=5))
    assert levels("d") == {"u": "confirmed"}
    assert len(excerpts.between(pk("d"), pk("u"))) == 1


def test_tasks_of_the_first_release_gain_their_quotes():
    send(says("u", prose("w"), at=1), ev.status("u", "canceled", at=2), ev.task("d", text=prose("w"), at=5))
    TextChange.objects.all().delete()  # That release queued no text, and did not mark what a task said.
    MessageRow.objects.update(said=False)
    assert levels("d") == {}
    import_module("tasks.migrations.0003_read_again").queue_all_tasks(apps, connection.schema_editor())
    assert levels("d") == {"u": "confirmed"}


def test_a_long_prompt_gives_a_title_that_shows_it_goes_on():
    send(ev.task("d", text=prose("w", 60)))
    assert get_task("worker", "d", None).task.title == prose("w", 60)[:119] + "…"
