"""PostgreSQL and Redis go away and come back, under two processes that are taking events."""

import json
import signal

import pytest
from websockets.exceptions import ConnectionClosed

from tests.faults.books import Sender, stored
from tests.faults.steps import balance, live_page, note, under_way, until_told
from tests.support import events as ev
from tests.support.services import Postgres, Redis
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def services():
    if not (Postgres.binary() and Redis.binary()):
        pytest.skip("PostgreSQL and Redis are not both installed")
    with Postgres() as database, Redis() as redis:
        yield database, redis


@pytest.fixture(scope="module")
def pair(services, module_install):
    """Redis is absent when they start."""
    database, redis = services
    redis.stop()
    first = module_install(TASKWAKE_DATABASE_URL=database.new_url(), TASKWAKE_REDIS_URL=redis.url).start()
    second = module_install(beside=first).start()
    first.token()
    yield first, second
    first.stop()
    second.stop()


def test_redis_absent_then_started_frozen_and_restarted(services, pair, threads):
    (_, redis), (taking, showing) = services, pair
    changes = [
        (lambda: None, "away"),
        (redis.start, "ok"),
        (lambda: redis.process.send_signal(signal.SIGSTOP), "away"),
        (lambda: redis.process.send_signal(signal.SIGCONT), "ok"),
        (redis.restart, "ok"),
    ]
    sender = Sender("without-redis", size=10, in_flight=2, rate=100)
    pouring = threads.submit(sender.pour, taking)
    try:
        with live_page(showing) as page:
            for number, (change, state) in enumerate(changes):
                change()
                wait_for(lambda state=state: showing.http.get("/readyz").json()["redis"] == state, state)
                under_way(sender, events=20)
                taking.send(ev.task(f"news{number}", text=f"News number {number}"))
                until_told(page, words=f"News number {number}")
    finally:
        sender.finishing = True
        if redis.process:
            redis.process.send_signal(signal.SIGCONT)
    assert pouring.result() is None and sender.answered == sender.sent == stored(showing, sender.agent)
    note(sent_answered_and_stored=sender.sent)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGQUIT], ids=["shut-down", "crashed"])
def test_postgresql_restarted(services, pair, threads, how):
    database, _ = services
    senders = [Sender(f"{how.name}-{number}") for number in range(2)]
    with live_page(pair[0]) as page:
        until_told(page)
        pouring = [threads.submit(sender.pour, server) for sender, server in zip(senders, pair, strict=True)]
        under_way(*senders)
        database.stop_signal = how
        database.stop()
        until_told(page, "stale")
        assert [each.result() for each in pouring] == [1013, 1013]
        database.start()
        until_told(page)

    for sender, server in zip(senders, reversed(pair), strict=True):
        wait_for(lambda server=server: server.http.get("/readyz").status_code == 200, "readiness")
        found = stored(server, sender.agent)
        assert sender.answered.within(found) and found.within(sender.sent)
        note(sent=sender.sent, answered=sender.answered, restarted=found, after_resending=balance(sender, server))

    # The background jobs came back too.
    pair[0].send(ev.chunk("source", "a"), ev.task("user", references=["source"]), agent=how.name)
    pair[1].send(ev.status("source", "canceled"), agent=how.name)
    wait_for(lambda: pair[0].task(how.name, "user")["warnings"], "a warning")


def test_pages_are_live_again_after_an_outage_though_nobody_resends(services, pair):
    (database, _), server = services, pair[0]
    with live_page(server) as page, server.socket() as socket:
        until_told(page)
        database.stop()
        try:
            socket.send(json.dumps({"batch": 1, "events": [{"agent": "worker"} | ev.task("refused")]}))
            with pytest.raises(ConnectionClosed):
                socket.recv(60)
            until_told(page, "stale")
        finally:
            database.start()
        until_told(page)
