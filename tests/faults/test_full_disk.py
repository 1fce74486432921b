"""SQLite's disk fills up. A limit on the size of files stands in for it."""

import resource

import pytest

from tests.faults.books import Sender, query, stored
from tests.faults.steps import balance, live_page, note, until, until_told
from tests.support import events as ev


@pytest.fixture(scope="module")
def server(module_install):
    return module_install(TASKWAKE_DATABASE_URL="").start()


def test_it_refuses_what_it_cannot_store_says_so_and_recovers(server, scripted, limit):
    server.add_agent("worker", "--url", scripted.url)
    server.send(ev.task("t"))
    cancel = {"agent": "worker", "taskId": "t", "reason": "wrong language"}
    sender = Sender("filling", words=400)
    with live_page(server) as page:
        until_told(page)
        limit(server.process, resource.RLIMIT_FSIZE, 6_000_000)
        assert sender.pour(server, 60) == 1013
        limit(server.process, resource.RLIMIT_FSIZE, 0)  # Now not even the log can be written.

        refused = [server.post("/api/v1/events", json=ev.spend("t", "1", agent="worker"))]
        refused.append(server.post("/api/v1/cancels", json=cancel))
        assert [answer.status_code for answer in refused] == [503, 503]
        assert server.get("/").status_code == 200
        until_told(page, "refusing")

        limit(server.process, resource.RLIMIT_FSIZE, None)
        full = stored(server, "filling")
        assert sender.answered.events and sender.answered.within(full) and full != sender.sent
        note(sent=sender.sent, answered=sender.answered, while_full=full, after_resending=balance(sender, server))
        until_told(page)

    assert not scripted.asked("CancelTask"), "A request was sent that had been refused."
    assert server.post("/api/v1/cancels", json=cancel).status_code == 202
    assert until(server, "worker", "t", "canceled")["spend"] == []
    assert query(server, "PRAGMA integrity_check") == [("ok",)]
