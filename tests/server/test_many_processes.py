"""Web, ingest and background work in separate processes, on PostgreSQL and Redis."""

import msgpack
import pytest
from playwright.sync_api import expect
from redis import Redis as RedisClient
from websockets.exceptions import InvalidStatus

from tests.support import events as ev
from tests.support.browser import signed_in
from tests.support.services import Redis
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def redis():
    if not Redis.binary():
        pytest.skip("Redis is not installed")
    with Redis() as service:
        yield service


@pytest.fixture(scope="module")
def cluster(module_install, postgres, redis):
    """Redis is absent when they start."""
    redis.stop()
    web = module_install("--role", "web", TASKWAKE_DATABASE_URL=postgres.new_url(), TASKWAKE_REDIS_URL=redis.url)
    servers = [web, module_install("--role", "ingest", beside=web), module_install("--role", "jobs", beside=web)]
    for server in servers:
        server.start(wait=False)
    for server in servers:
        server.wait()
    redis.start()
    return servers


def wait_for_redis(cluster, state):
    for server in cluster:
        wait_for(lambda server=server: server.http.get("/readyz").json().get("redis") == state, f"Redis to be {state}")


def test_each_process_keeps_to_its_role(cluster):
    web, ingest, jobs = cluster
    assert web.post("/api/v1/events", json=ev.task("t", agent="a")).text == "This process lacks the role ingest.\n"
    with pytest.raises(InvalidStatus):
        web.socket()
    assert [server.get("/api/v1/tasks").status_code for server in cluster] == [200, 404, 404]
    runs_outbox = ["tasks.agents.outbox.run" in server.get("/metrics").text for server in (web, ingest, jobs)]
    assert runs_outbox == [False, False, True]


def test_a_commit_is_published_once_and_not_echoed(cluster, redis):
    wait_for_redis(cluster, "ok")

    def hints():
        while message := subscription.get_message(timeout=0.1):
            heard.append(msgpack.unpackb(message["data"]))
        return [each for each in heard if each["tasks"]]

    heard = []
    with RedisClient.from_url(redis.url) as client, client.pubsub(ignore_subscribe_messages=True) as subscription:
        subscription.subscribe("taskwake__group__commits")
        wait_for(lambda: hints() or heard, "a heartbeat")
        cluster[1].send(ev.task("plain"))
        wait_for(hints, "the hint")
        beats = len(heard)
        wait_for(lambda: hints() and len(heard) > beats + 3, "more heartbeats")
    assert len(hints()) == 1


def test_a_viewer_sees_events_taken_elsewhere_whatever_redis_does(cluster, redis, browser):
    web, ingest, _ = cluster
    ingest.send(ev.task("shared"))
    page = signed_in(browser, web)
    page.goto(web.task_url("worker", "shared"))
    expect(page.locator("#live")).to_have_attribute("data-state", "live")

    for change, state, name in [(None, "ok", "first"), (redis.stop, "away", "second"), (redis.start, "ok", "third")]:
        if change:
            change()
        wait_for_redis(cluster, state)
        ingest.send(ev.chunk("shared", name, name=f"{name}.txt"))
        expect(page.locator("main")).to_contain_text(f"{name}.txt")
    assert not any("Traceback" in server.log for server in cluster)
