"""One more event on a large task, or a late charge behind many, costs little and gives what folding anew does."""

from random import Random

import msgspec
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tasks.derived import spend
from tasks.eventlog import charge_sums, folding, log, shelves
from tasks.models.derived import ChargeSum, EntryRow
from tasks.models.log import TaskRow
from tasks.queries import content, graph, timeline
from tasks.services.rebuild import refold
from tests.support import events as ev
from tests.support.recording import report, send, task, time_at, usd

pytestmark = pytest.mark.django_db


def stored():
    """All that the fold keeps of the only task, but for the steps that tie its rows together."""
    row = TaskRow.objects.values("pk", "reach_at", "last_at", "quiet_since", "folded_until").get()
    folded = graph.folded([pk := row["pk"]])[pk]
    state = msgspec.json.decode(shelves.encode_whole(folded))
    for id, output in state.get("artifacts", {}).items():
        output["first_step"] = output["last_step"] = list(content.parts(pk, folded.artifacts[id]))
    charges = [charge._replace(step=0) for charge in content.charges(pk)]
    return row, state, list(folded.artifacts), list(folded.sources), charges, sorted(spend._rows([pk]))


def assert_equals_folded_anew():
    live = stored()
    refold([live[0]["pk"]])
    assert stored() == live


@pytest.fixture
def replayed(monkeypatch):
    """The events that are read back from the log."""
    found, history = [], log.history
    monkeypatch.setattr(log, "history", lambda *given: (found.append(event) or event for event in history(*given)))
    return found


def test_one_more_event_writes_only_the_artifact_that_it_touches():
    send(*[ev.chunk("t", f"a{n}", at=n) for n in range(300)])
    before = set(EntryRow.objects.values_list("number", "entry"))
    with CaptureQueriesContext(connection) as queries:
        send(ev.chunk("t", "a7", append=True, at=300), ev.chunk("t", "new", at=301), ev.spend("t", "1", at=302))
    assert ['"key" =' in query["sql"] for query in queries if "FROM task_entry" in query["sql"]] == [True, True]
    assert {number for number, _ in set(EntryRow.objects.values_list("number", "entry")) - before} == {7, 300}
    assert len(TaskRow.objects.get().folded) < 1000
    assert [artifact["artifactId"] for artifact in task("t")["artifacts"]] == [*(f"a{n}" for n in range(300)), "new"]
    assert_equals_folded_anew()


def test_counters_are_kept_apart_too():
    send(*[ev.spend("t", "1", counter=f"c{n}", at=n) for n in range(200)])
    send(ev.spend("t", "3", counter="c5", at=200))
    assert usd("t")["total"] == "202"
    assert len(TaskRow.objects.get().folded) < 1000


def test_a_large_task_that_an_earlier_release_stored_whole():
    send(*[ev.chunk("t", f"a{n}", at=n) for n in range(200)])
    [folded] = graph.folded([TaskRow.objects.get().pk]).values()
    TaskRow.objects.update(folded=shelves.encode_whole(folded))
    EntryRow.objects.all().delete()
    send(ev.status("t", "canceled", at=200))
    assert EntryRow.objects.count() == len(task("t")["artifacts"]) == 200
    assert_equals_folded_anew()


def test_a_late_charge_reads_no_event_again(replayed):
    send(ev.task("t", at=-1))
    send(*[ev.spend("t", "1", at=n, id=f"e{n}") for n in range(600)], ev.cancel_request("t", at=400.5))
    send(ev.spend("t", "0.5", at=-0.5, id="before"))
    send(ev.spend("t", "0.25", at=450.5, id="inside"))
    assert not replayed
    assert (usd("t")["before"], usd("t")["window"]) == ("401.5", "199.25")
    assert_equals_folded_anew()


def any_event(random, at):
    amount, since = random.choice(["0", "0.1", "3"]), random.choice([None, None, ev.stamp(max(0, at - 9))])
    tokens = {"input": random.randrange(3), "output": 5}
    usual = [
        ev.spend("t", amount, since=since),
        ev.spend("t", amount, since=since),
        ev.spend("t", amount, model="m", tokens=tokens),
        ev.spend("t", model=random.choice(["unpriced", "unknown", "gpt-4o-mini"]), tokens=tokens),
        ev.chunk("t", random.choice("wxyz"), append=random.random() < 0.7),
    ]
    rare = [
        ev.spend("t", amount, currency="EUR"),
        ev.spend("t", random.choice([None, str(at)]), counter="c", tokens={"input": at}),
        ev.status("t", random.choice(["working", "input-required"])),
        ev.status("t", random.choice(["canceled", "completed"]) if at > 30 else "working"),
        ev.cancel_request("t"),
        ev.stream_closed("t"),
    ]
    return random.choice(rare if random.random() < 0.2 else usual) | {"time": ev.stamp(at)}


@pytest.mark.parametrize("seed", range(12))
def test_any_late_events_give_what_folding_anew_does(seed, monkeypatch):
    monkeypatch.setattr(folding, "_CHECKPOINT_EVERY", 4)
    monkeypatch.setattr(folding, "_EVENTS_AN_INSERT", 0)
    monkeypatch.setattr(charge_sums, "STRETCH", 2)
    monkeypatch.setattr(shelves, "MOST_INSIDE", 2)
    random, count = Random(seed), 0
    for latest in range(10, 50, 10):
        for times in [range(latest - 10, latest), *(random.sample(range(latest), n) for n in (1, 1, 1, 2, 1, 1))]:
            events = [any_event(random, at) | {"id": f"e{(count := count + 1)}"} for at in times]
            send(*events, source=random.choice(["reporter", "reporter", "client"]))
        assert_equals_folded_anew()


def test_the_picture_of_a_long_task_reads_sums_and_keeps_each_charge_in_its_phase(monkeypatch):
    monkeypatch.setattr(timeline, "_GRAIN", 4)
    send(*[ev.spend("t", "1", at=n, id=f"e{n}") for n in range(800)], ev.cancel_request("t", at=600.5))
    send(ev.spend("t", "1", at=100.5, id="late"))
    [(pk, folded)] = graph.folded([TaskRow.objects.get().pk]).items()
    spans = timeline.spans(pk, folded)["USD"]
    assert ChargeSum.objects.count() == 12 and len(spans) < 400
    assert [sum(amount for _, at, amount in spans if (at > time_at(600.5)) == late) for late in (False, True)] == [
        602 * 10**9,
        199 * 10**9,
    ]
    assert report()["worker", "t"]["spend"][0]["total"] == "801"
