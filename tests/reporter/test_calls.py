import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from taskwake_reporter.clock import Clock


def test_each_call_is_one_event(reporter, receiver):
    with reporter.task("t"):
        reporter.spend(Decimal("0.20"), currency="EUR")
        reporter.spend(model="m", provider="p", host="h", input_tokens=9, output_tokens=0, counter="c")
        reporter.consumed("u", "doc", agent="translator")
        reporter.consumed("u", resumes=True)
        reporter.delegated("v", agent="helper")
        reporter.effect("mail", key="k")
    assert reporter.flush(30)
    tokens = {"input": 9, "output": 0}
    assert receiver.bodies("spend") == [
        {"taskId": "t", "amount": "0.20", "currency": "EUR"},
        {"taskId": "t", "model": "m", "provider": "p", "host": "h", "tokens": tokens, "counter": "c"},
    ]
    assert receiver.bodies("consumed") == [
        {"taskId": "t", "from": {"agent": "translator", "taskId": "u", "artifactId": "doc"}},
        {"taskId": "t", "from": {"taskId": "u"}, "resumes": True},
    ]
    assert receiver.bodies("delegated") == [{"taskId": "t", "to": {"agent": "helper", "taskId": "v"}}]
    assert receiver.bodies("effect") == [{"taskId": "t", "kind": "mail", "key": "k"}]
    assert {event["agent"] for event in receiver.stored} == {"writer"}


def test_since_keeps_its_moment(reporter, receiver):
    since = datetime(2026, 3, 2, 10, tzinfo=UTC)
    reporter.spend("1", since=since, task_id="t")
    reporter.spend("1", since=since.timestamp(), task_id="t")
    assert reporter.flush(30)
    assert receiver.bodies("spend")[1]["since"] == since.timestamp()
    assert datetime.fromisoformat(receiver.bodies("spend")[0]["since"]) == since


def test_threads_get_distinct_ids_and_rising_times(reporter, receiver):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: reporter.spend(n, task_id="t"), range(3000)))
    assert reporter.flush(30)
    times = [event["time"] for event in receiver.stored]
    assert len({event["id"] for event in receiver.stored}) == 3000
    assert times == sorted(set(times))
    assert max(len(batch["events"]) for batch in receiver.received) <= 1000


def test_time_goes_on_when_the_wall_clock_is_set_back(monkeypatch):
    clock = Clock()
    before, wall, steady = clock.now(), time.time_ns(), time.monotonic_ns()
    monkeypatch.setattr(time, "time_ns", lambda: wall - 3600 * 10**9)
    monkeypatch.setattr(time, "monotonic_ns", lambda: steady + 100 * 10**9)
    assert 99 * 10**6 < clock.now() - before < 130 * 10**6


def test_the_task_follows_into_to_thread_but_is_never_guessed(reporter, receiver, caplog):
    with reporter.task("t"):
        asyncio.run(asyncio.to_thread(reporter.spend, "1"))
        thread = threading.Thread(target=reporter.spend, args=("2",))
        thread.start()
        thread.join()
    assert reporter.flush(30)
    assert receiver.bodies("spend") == [{"taskId": "t", "amount": "1"}]
    assert "pass task_id=" in caplog.text


def test_a_bad_value_is_logged_and_costs_only_itself(reporter, receiver, caplog):
    reporter.spend(input_tokens=float("nan"), task_id="t")
    reporter.consumed(object(), task_id="t")
    reporter.spend("1", task_id="t")
    assert reporter.flush(30)
    assert len(receiver.stored) == 1
    assert caplog.text.count("could not report") == 2


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"url": "127.0.0.1:8000"}, "URL must"),
        ({"token": " "}, "no token"),
        ({"token": "a\nb"}, "characters"),
    ],
)
def test_a_bad_setting_is_named_and_the_agent_runs_on(new_reporter, caplog, settings, cause):
    reporter = new_reporter(**settings)
    reporter.spend("1", task_id="t")
    assert not reporter.flush(30)
    assert cause in caplog.text
