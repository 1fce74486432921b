"""Metrics, liveness and readiness."""

import json

import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed

from tests.support import events as ev
from tests.support.services import Postgres
from tests.support.waiting import wait_for


def scrape(server):
    families = text_string_to_metric_families(server.get("/metrics").raise_for_status().text)
    return {" ".join([s.name, *s.labels.values()]): s.value for family in families for s in family.samples}


def test_metrics_need_a_token_that_may_see_every_agent(server):
    assert server.http.get("/metrics").status_code == 401
    tokens = [server.add_agent("worker"), server.token("viewer", "worker"), server.token("viewer")]
    assert [server.get("/metrics", token=token).status_code for token in tokens] == [403, 403, 200]


def test_metrics_count_what_happened(server):
    events = [ev.task("open", at=0, id="1"), ev.cancel_request("open", at=1, id="2")]
    server.send(*events, ev.cancel_request("over", at=1), ev.status("over", "canceled", at=2))
    server.post("/api/v1/events", json={"events": [events[0] | {"agent": "worker"}, {}]})
    wait_for(lambda: scrape(server)["taskwake_derive_backlog"] == 0)
    expected = {
        "taskwake_ingest_events_total accepted": 4,
        "taskwake_ingest_events_total duplicate": 1,
        "taskwake_ingest_events_total rejected": 1,
        "taskwake_ingest_lag_seconds_count": 2,
        "taskwake_tasks working": 1,
        "taskwake_tasks failed": 0,
        "taskwake_cancels honored": 1,
        "taskwake_open_windows": 1,
        "taskwake_failed_checks cancel_overdue": 1,
        "taskwake_outbox": 0,
    }
    assert {name: scrape(server)[name] for name in expected} == expected


def test_without_its_database_a_server_is_alive_not_ready_and_answers_no_batch(install, postgres):
    batch = {"batch": 1, "events": [ev.spend("t", "1", id="1", agent="worker")]}
    with Postgres() as database:
        server = install("--role", "ingest", TASKWAKE_DATABASE_URL=database.new_url()).start()
        assert server.http.get("/readyz").status_code == 200
        with server.socket() as socket:
            database.stop()
            socket.send(json.dumps(batch))
            assert server.http.get("/healthz").status_code == 200
            assert server.http.get("/readyz").json()["database"] == "away"
            assert server.post("/api/v1/events", json=batch).status_code == 503
            with pytest.raises(ConnectionClosed) as closed:
                socket.recv(60)
        assert closed.value.rcvd.code == 1013

        database.start()
        wait_for(lambda: server.http.get("/readyz").status_code == 200, "readiness")
        assert server.post("/api/v1/events", json=batch).json()["accepted"] == 1
