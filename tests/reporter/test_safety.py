import asyncio

from tests.support import events as ev
from tests.support.scratch import free_port


def test_only_a_definite_yes_is_true(server, new_reporter):
    server.send(
        ev.task("done"),
        ev.chunk("done", "doc", "whole", last=True),
        ev.status("done", "completed"),
        ev.task("a/b & c"),
        ev.chunk("a/b & c", "doc", "half"),
        ev.chunk("a/b & c", "doc", " of it", append=True),
        ev.status("a/b & c", "canceled"),
    )
    reporter = new_reporter(server.url, ask_token=server.token("ask"))
    done, cut, unknown = (reporter.is_safe(t, "doc", agent="worker", timeout=45) for t in ("done", "a/b & c", "none"))
    assert [answer.safe for answer in (done, cut, unknown)] == [True, False, None]
    assert [bool(answer) for answer in (done, cut, unknown)] == [True, False, False]
    assert cut.reasons[0].text
    assert asyncio.run(reporter.is_safe_async("done", agent="worker", timeout=45))


def test_without_an_answer_it_is_not_known_and_says_why(server, new_reporter):
    reporters = {
        "not_configured": new_reporter(server.url),
        "refused": new_reporter(server.url, ask_token=server.token("ingest", "worker")),
        "unreachable": new_reporter(f"http://127.0.0.1:{free_port()}", ask_token="token"),
    }
    for code, reporter in reporters.items():
        answer = reporter.is_safe("done", agent="worker", timeout=45)
        assert (answer.safe, [reason.code for reason in answer.reasons]) == (None, [code])
