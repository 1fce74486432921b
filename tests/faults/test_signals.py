"""The process is killed, or asked to stop, in the middle of its work."""

from tests.agents.scripted import task
from tests.faults.books import Sender, query, stored
from tests.faults.steps import balance, live_page, note, request_cancel, under_way, until, until_told
from tests.support import events as ev
from tests.support.waiting import wait_for


def test_sigkill_in_mid_ingest(server, threads):
    sender = Sender("killed", size=100)
    for _ in range(3):
        pouring = threads.submit(sender.pour, server)
        under_way(sender, events=1000)
        server.kill()
        pouring.result()
        found = stored(server.start(), "killed")
        assert sender.answered.within(found) and found.within(sender.sent) and sender.answered != sender.sent
        assert found.events % sender.size == 0, "A batch was stored in part."
    note(sent=sender.sent, answered=sender.answered, after_the_kill=found, after_resending=balance(sender, server))


def test_sigkill_after_the_agent_took_a_cancel_and_before_that_was_recorded(server, scripted):
    scripted.answers["CancelTask"] = scripted.hang
    server.add_agent("asked", "--url", scripted.url)
    server.send(ev.task("t"), ev.spend("t", "4.50"), agent="asked")
    request_cancel(server, "asked", "t")
    wait_for(lambda: scripted.asked("CancelTask"))
    server.send(ev.spend("t", "0.35"), agent="asked")
    before, pending = stored(server, "asked"), server.task("asked", "t")["cancel"]
    server.kill()
    scripted.answers["GetTask"] = lambda _: task("t", "CANCELED")

    ended = until(server.start(), "asked", "t", "canceled")
    wait_for(lambda: not query(server, "SELECT 1 FROM outbox WHERE open"), "the request to be settled")
    assert (ended["cancel"]["outcome"], ended["cancel"]["requestedAt"]) == ("honored", pending["requestedAt"])
    assert [ended["spend"][0][part] for part in ("total", "before", "window")] == ["4.85", "4.5", "0.35"]
    assert len(scripted.asked("CancelTask")) == 1
    assert len(query(server, "SELECT 1 FROM event WHERE kind = 'CancelRequest'")) == 1
    note(before=before, after=stored(server, "asked"))


def test_sigterm_with_senders_a_viewer_and_a_cancel_that_hangs(server, scripted, threads):
    scripted.answers |= dict.fromkeys(["CancelTask", "GetTask", "ListTasks"], scripted.hang)
    server.add_agent("hanging", "--url", scripted.url, "--watch")
    server.send(ev.task("t"), agent="hanging")
    request_cancel(server, "hanging", "t")
    wait_for(lambda: scripted.asked("CancelTask"))
    senders = [Sender(f"drained{number}", size=100) for number in range(2)]
    with live_page(server) as page:
        until_told(page)
        pouring = [threads.submit(sender.pour, server) for sender in senders]
        under_way(*senders, events=1000)
        assert server.stop() == 0
    assert [each.result() for each in pouring] == [1012, 1012]

    server.start()
    for sender in senders:
        assert stored(server, sender.agent) == sender.answered
        note(sent=sender.sent, answered_and_stored=sender.answered, after_resending=balance(sender, server))
    assert server.task("hanging", "t")["cancel"]["outcome"] == "pending"
    assert query(server, "SELECT 1 FROM outbox WHERE open"), "The cancel was forgotten."
    assert "Traceback" not in server.log
