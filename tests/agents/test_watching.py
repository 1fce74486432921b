import pytest

from tasks.agents import recording as agent_recording
from tasks.models.agents import Agent
from tasks.models.outbox import Lease
from tasks.queries import tracking as tracking_queries
from tasks.services import tracking
from tasks.services.credentials import Bearer
from tests.agents.steps import (
    AFTER_A_WINDOW,
    OPERATOR,
    WHOLE,
    artifacts,
    cancel,
    folded,
    kinds,
    make_known,
    register,
    until_state,
    watch_status,
)
from tests.peers.peer import start
from tests.support import recording
from tests.support.waiting import wait_for

pytestmark = [pytest.mark.usefixtures("jobs"), pytest.mark.slow]
ALL_WHOLE = dict.fromkeys(["a1", "a2", "a3", "a4", "a5"], WHOLE)


@pytest.fixture(scope="module", params=["py1 JSONRPC", "py1 HTTP+JSON", "py1 GRPC", "js1 JSONRPC", "js1 HTTP+JSON"])
def modern(request):
    with start(*request.param.split(), token="agents-own-token") as peer:
        yield peer


@pytest.fixture
def patience(monkeypatch):
    """A reply or a poll waits for the stream's own end, however slow the machine is."""
    monkeypatch.setattr(agent_recording, "HOLD_SECONDS", 30)


@pytest.fixture
def send_and_watch(modern, patience):
    """Watching begins only once the task holds, so that its stream is always joined at the same chunk."""

    def send(**words):
        task_id = modern.send(**words)
        register(modern.url, Bearer("agents-own-token"), watch=True, grpc_address=modern.grpc)
        return task_id

    return send


@pytest.fixture
def until_streaming(monkeypatch):
    """A stream's first snapshot repeats the poll before it, so the log does not show that the stream is open."""
    streamed, record = set(), agent_recording.record

    async def noting(batch):
        await record(batch)
        streamed.update(event.task_id for event in batch.events if event.source == "stream")

    monkeypatch.setattr(agent_recording, "record", noting)
    return lambda task_id: wait_for(lambda: task_id in streamed, "a stream")


def until_artifacts(task_id, expected):
    def check():
        assert artifacts(recording.task(task_id)) == expected
        return True

    wait_for(check)


def test_a_task_is_found_and_streamed_to_its_end(modern, send_and_watch, until_streaming):
    until_streaming(task_id := send_and_watch(hold=4, references=["earlier"]))
    modern.release(task_id)
    assert until_state(task_id, "completed")["references"] == [{"agent": None, "taskId": "earlier"}]
    until_artifacts(task_id, ALL_WHOLE)
    wait_for(lambda: not any(output.joined for output in folded(task_id).artifacts.values()), "the final snapshot")
    assert kinds(task_id).count("Chunk") == 11


def test_a_cancel_shows_what_is_whole_and_what_was_cut(send_and_watch, until_streaming):
    until_streaming(task_id := send_and_watch(mode="window", hold=6, more=4, tick=0.05))
    assert cancel(task_id).result == "accepted"
    until_state(task_id, "canceled")
    wait_for(lambda: kinds(task_id)[-1] == "Snapshot")
    found = artifacts(recording.task(task_id))
    assert found["a1"] == ("unknown", 15)  # It came before the stream, in a snapshot, which has no lastChunk.
    assert (found["a3"], found["a4"]) == (WHOLE, ("cut", 5))


def test_another_clients_silent_cancel_is_noticed(py1, until_streaming):
    register(py1.url, watch=True)
    until_streaming(task_id := py1.send(mode="ignore", hold=7))
    py1.cancel(task_id)
    ended = until_state(task_id, "canceled")
    assert ended["cancel"] == {"outcome": "honored", "requestedAt": None, "seconds": None}
    assert "stream_closed_unresolved" not in ended["checks"]
    assert artifacts(ended)["a3"] == ("unknown", 5)


def test_a_silent_cancel_is_noticed_without_a_stream():
    with start("py1", streaming=False) as peer:
        register(peer.url, watch=True)
        until_state(task_id := peer.send(mode="ignore", hold=7), "working")
        peer.cancel(task_id)
        until_state(task_id, "canceled")
        assert not peer.calls("subscribe")


def test_a_history_of_several_pages_is_taken_in():
    with start("js1") as peer:
        ids = {peer.send(tick=0) for _ in range(130)}
        register(peer.url, watch=True)
        agent = Agent.objects.get().pk
        wait_for(lambda: not tracking_queries.not_ended(agent, ids))
        assert all(artifacts(task) == ALL_WHOLE for task in recording.report().values())


@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
def test_an_agent_on_0_3_is_followed_by_id_and_polled(binding):
    with start("py03", binding) as peer:
        register(peer.url, watch=True)
        task_id = peer.send(hold=7)
        tracking.follow(OPERATOR, "worker", task_id)
        tracking.follow(OPERATOR, "worker", "mistyped")
        until_state(task_id, "working")
        assert cancel(task_id).result == "accepted"
        assert artifacts(until_state(task_id, "canceled"))["a3"] == ("unknown", 5)
        assert not peer.calls("subscribe")
        wait_for(lambda: "follow them by id" in watch_status().problem)
        wait_for(
            lambda: (
                [(f.a2a_id, f.problem[:23]) for f in tracking_queries.followed("worker")]
                == [("mistyped", "The agent does not know")]
            )
        )
        assert folded("mistyped") is None


@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
def test_an_agent_on_0_3_is_subscribed_to_when_that_is_allowed(binding, patience):
    with start("py03", binding) as peer:
        register(peer.url, subscribe_legacy=True)
        tracking.follow(OPERATOR, "worker", task_id := peer.send(mode="window", hold=7, tick=0.05))
        wait_for(lambda: peer.calls("subscribe", task_id))
        cancel(task_id)
        assert artifacts(until_state(task_id, "canceled"))["a4"] == AFTER_A_WINDOW["a4"]
        assert "Chunk" in kinds(task_id)


def test_a_task_that_has_a_reporter_is_not_subscribed_to(py1, until_streaming):
    make_known(reported := py1.send(hold=1), source="reporter")
    register(py1.url, watch=True)
    wait_for(lambda: py1.calls("get", reported))
    until_streaming(py1.send(hold=1))
    assert not py1.calls("subscribe", reported)


def test_watching_stops_when_it_is_turned_off(py1, until_streaming, monkeypatch):
    monkeypatch.setattr(tracking_queries, "ASK_AFTER", 3600)  # Silent tasks are asked about, watched or not.
    register(py1.url, watch=True)
    until_streaming(task_id := py1.send(hold=1))
    register(py1.url, watch=False)
    wait_for(lambda: not Lease.objects.exists())
    py1.release(task_id)
    wait_for(lambda: py1.state(task_id) == "completed")
    assert folded(task_id).state == "working"
