"""Model calls in this process: the forms that answers take, and what becomes of the unusual ones."""

import asyncio
import gzip
import io
import json
import pickle
import threading
from concurrent.futures import thread as executors
from http.server import BaseHTTPRequestHandler, HTTPServer
from multiprocessing import pool as pools
from types import SimpleNamespace

import httpx
import httpx2
import pytest
import requests
import urllib3
from a2a.types import Message, Task
from taskwake_reporter.calls import clients, framing, threads, tracker
from taskwake_reporter.calls.answer import Answer

from tests.support.waiting import wait_for

CHAT = "http://models.test/v1/chat/completions"
ASK = {"model": "m", "messages": [{"role": "user", "content": "héllo"}]}
USAGE = {"prompt_tokens": 9, "completion_tokens": 4}
STOP = {"choices": [{"delta": {}, "finish_reason": "stop"}]}
DONE = b"data: [DONE]\n\n"


def delta(text):
    return {"id": "r1", "choices": [{"delta": {"content": text}}]}


def sse(*documents):
    return b"".join(b"data: %s\n\n" % json.dumps(document, ensure_ascii=False).encode() for document in documents)


STREAM = sse(delta("naïve "), delta("答え"), STOP, {"choices": [], "usage": USAGE}) + DONE
EXACT = {"state": "finished", "size": {"input": 6, "output": 13}, "tokens": {"input": 9, "output": 4}}


def restored_later(monkeypatch, owner, *names):
    for name in names:
        monkeypatch.setattr(owner, name, getattr(owner, name))


@pytest.fixture
def seen(reporter, receiver, monkeypatch):
    """Taps this process's clients for one test. Gives the latest event of each call."""
    following = tracker.Tracker(reporter._observer, reporter._outbox)
    reporter._observer.listeners.append(following)
    reporter._outbox.feeders.append(following)
    for library in (httpx, httpx2):
        restored_later(monkeypatch, library.Client, "send")
        restored_later(monkeypatch, library.AsyncClient, "send")
        clients.tap_httpx(library, following)
    restored_later(monkeypatch, urllib3.HTTPConnectionPool, "urlopen")
    clients.tap_urllib3(urllib3, following)

    def calls(*fields):
        assert reporter.flush(30)
        latest = {call["callId"]: call for call in receiver.bodies("call")}.values()
        return [{name: call[name] for name in fields or EXACT if name in call} for call in latest]

    with reporter.task("t"):
        yield calls


def client_for(chunks, library=httpx, **headers):
    headers = {"content-type": "text/event-stream"} | {name.replace("_", "-"): text for name, text in headers.items()}
    answer = library.MockTransport(lambda request: library.Response(200, headers=headers, content=iter(chunks)))
    return library.Client(transport=answer)


def stream(chunks, url=CHAT, ask=ASK, **options):
    with client_for(chunks, **options).stream("POST", url, json=ask) as response:
        return response.read()


def cut(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


@pytest.mark.parametrize("library", [httpx, httpx2])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_events_may_be_split_anywhere_and_compressed(seen, library, newline):
    data = b": hello" + newline + STREAM.replace(b"\n", newline)
    for size in (1, 7, 1000):
        assert stream(cut(data, size), library=library) == data
        assert stream(cut(gzip.compress(data), size), library=library, content_encoding="gzip") == data
    assert seen() == [EXACT] * 6


@pytest.mark.parametrize(
    ("chunks", "state", "output", "has_tokens"),
    [
        ([sse(delta("abc"), STOP)], "finished", 3, False),  # No [DONE]
        ([sse(delta("abc")), DONE], "finished", 3, False),  # No reason
        ([sse(delta("abc"))], "aborted", 3, False),  # The server hung up.
        ([sse(delta("ab") | {"usage": USAGE}, delta("c") | {"usage": USAGE})], "aborted", 3, True),
        ([sse(delta("abc"), {"choices": [], "usage": USAGE})], "finished", 3, True),  # Usage alone ends it.
        ([sse(delta("abc"), {"error": {"message": "overloaded"}}), DONE], "aborted", 3, False),
        ([sse({"type": "error", "error": {"message": "overloaded"}})], "failed", 0, False),
        ([sse(delta("abc"), STOP | {"usage": {"prompt_tokens": 0, "completion_tokens": 0}})], "finished", 3, False),
        ([sse(delta("abc"), STOP | {"usage": {"prompt_tokens": 9}})], "finished", 3, False),
        ([sse(delta("abc"), STOP | {"x_groq": {"usage": USAGE}})], "finished", 3, True),
        ([b"data: {oops\n\n", b"data: 7\n\n", sse(delta("abc"), STOP | {"usage": USAGE})], "finished", 3, True),
        ([b'data: {"choices":\ndata:  [{"text": "abc"}]}\n\n', DONE], "finished", 3, False),
    ],
)
def test_how_a_stream_ends(seen, chunks, state, output, has_tokens):
    stream(chunks)
    [call] = seen()
    assert (call["state"], call["size"]["output"], "tokens" in call) == (state, output, has_tokens)


def test_a_stream_is_finished_at_its_last_event_though_nobody_closes_it(seen):
    client = client_for([STREAM, b"never read"])
    chunks = client.send(client.build_request("POST", CHAT, json=ASK), stream=True).iter_bytes()
    assert next(chunks) == STREAM
    assert seen() == [EXACT]


def test_a_stream_under_the_wrong_content_type(seen):
    stream([STREAM], content_type="application/json")
    assert seen() == [EXACT]


@pytest.mark.parametrize("content_type", ["", "text/plain", "text/event-stream"])
@pytest.mark.parametrize("opening", [b"", b"\r\n", b"retry: 100\n\n", b"id: 1\n", b"\xef\xbb\xbf"])
def test_a_stream_may_open_in_any_legal_way(seen, content_type, opening):
    for size in (1, 1000):
        stream(cut(opening + STREAM, size), content_type=content_type)
    assert seen() == [EXACT] * 2


def test_a_whole_answer_may_be_padded_or_labeled_as_a_stream(seen):
    answer = {"choices": [{"message": {"content": "naïve 答え"}, "finish_reason": "stop"}], "usage": USAGE}
    for content_type in ("application/json", "text/event-stream"):
        stream([b"\n ", b"\n", json.dumps(answer).encode()], content_type=content_type)
    stream(cut(b"\n " + json.dumps(answer, indent=1).encode(), 1), content_type="")
    assert seen() == [EXACT] * 3


def test_usage_may_be_null_or_on_every_chunk(seen):
    for early in (None, {"prompt_tokens": 9, "completion_tokens": 1}):
        stream([sse(delta("naïve 答え") | {"usage": early}, STOP | {"usage": USAGE}, {"choices": [], "usage": None})])
    assert seen() == [EXACT] * 2


async def test_work_started_during_a_call_has_its_own_calls_seen(seen):
    answered, started = asyncio.Event(), []

    async def judge():
        await answered.wait()
        stream([STREAM])

    async def hook(response):
        started.append(asyncio.create_task(judge()))

    answer = httpx.MockTransport(lambda _: httpx.Response(200, content=STREAM))
    await httpx.AsyncClient(transport=answer, event_hooks={"response": [hook]}).post(CHAT, json=ASK)
    answered.set()
    await started[0]
    assert seen() == [EXACT] * 2


def test_output_is_reported_as_it_grows_but_not_for_each_chunk(seen, receiver, monkeypatch):
    with client_for([sse(delta("a"))] * 501).stream("POST", CHAT, json=ASK) as response:
        monkeypatch.setattr(tracker, "PROGRESS", 10**12)
        chunks = response.iter_bytes()
        for _ in range(500):
            next(chunks)
        seen()
        assert [call["size"].get("output") for call in receiver.bodies("call")] == [None, 1]
        monkeypatch.setattr(tracker, "PROGRESS", 0)
        wait_for(lambda: seen() == [{"state": "inFlight", "size": {"input": 6, "output": 500}}])


def test_a_huge_answer_is_not_kept_but_its_usage_is_read(seen, monkeypatch):
    monkeypatch.setattr(framing, "LARGEST", 100_000)
    answer = {"data": [{"embedding": [0.5] * 100_000}], "usage": {"prompt_tokens": 2, "total_tokens": 2}}
    chunks, ask = cut(json.dumps(answer).encode(), 4096), {"model": "m", "input": ["one", "two"]}
    stream(chunks, "http://models.test/embeddings", ask, content_type="application/json")
    assert seen() == [{"state": "finished", "size": {"input": 6, "output": 0}, "tokens": {"input": 2, "output": 0}}]


def test_only_openrouters_cost_is_taken(seen):
    for host in ("openrouter.ai", "models.test"):
        stream([sse(STOP | {"usage": USAGE | {"cost": 1.5e-07}})], f"https://{host}/api/v1/chat/completions")
    assert seen("amount", "host") == [{"amount": "0.00000015", "host": "openrouter.ai"}, {"host": "models.test"}]


def test_other_requests_and_calls_for_no_task_are_not_reported(seen, reporter):
    stream([b"{}"], "http://chat.test/channels/1/messages", {"text": "hello"})
    stream([b"{}"], "http://models.test/v1/messages/count_tokens")
    client_for([b"{}"]).get(CHAT)
    with reporter.task(None):
        stream([STREAM])
    assert seen() == []


@pytest.mark.parametrize("place", [(tracker, "route_of"), (Answer, "take"), (tracker.Tracker, "holding")])
def test_a_fault_of_ours_leaves_the_call_alone_and_quotes_nothing(seen, monkeypatch, caplog, place):
    def fail(*arguments):
        raise LookupError("héllo")

    tracker._complain.cache_clear()
    monkeypatch.setattr(*place, fail)
    assert stream([STREAM]) == STREAM
    assert not [call for call in seen() if call["state"] == "inFlight" or "tokens" in call]
    assert "LookupError" in caplog.text
    assert "héllo" not in caplog.text


def test_a_response_is_what_it_was(seen):
    with client_for([STREAM], httpx2).stream("POST", CHAT, json=ASK) as response:
        assert not isinstance(response.stream, httpx2.AsyncByteStream)
        response.read()
    assert response.elapsed is not None
    assert pickle.loads(pickle.dumps(response)).content == STREAM


@pytest.mark.parametrize("library", [httpx, httpx2])
async def test_a_cancel_while_waiting_for_the_body_is_passed_on(seen, library):
    waiting = asyncio.Event()

    async def body():
        yield b" "
        waiting.set()
        await asyncio.Future()

    client = library.AsyncClient(transport=library.MockTransport(lambda _: library.Response(200, content=body())))
    calling = asyncio.create_task(client.post(CHAT, json=ASK))
    await waiting.wait()
    calling.cancel()
    with pytest.raises(asyncio.CancelledError):
        await calling
    assert seen() == [{"state": "aborted", "size": {"input": 6}}]


def test_urllib3_with_and_without_decompression(seen):
    packed = gzip.compress(STREAM)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            head = b"Content-Type: text/event-stream\r\nContent-Encoding: gzip\r\nContent-Length: %d" % len(packed)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n%s\r\n\r\n%s" % (head, packed))

    with HTTPServer(("127.0.0.1", 0), Handler) as server, requests.Session() as session:
        threading.Thread(target=lambda: [server.handle_request() for _ in range(4)], daemon=True).start()
        url, session.trust_env = f"http://127.0.0.1:{server.server_port}/chat/completions", False
        assert session.post(url, json=ASK).content == STREAM
        assert session.post(url, json=ASK, stream=True).raw.read() == packed
        assert urllib3.request("POST", url, json=ASK).data == STREAM
        unread = urllib3.request("POST", url, json=ASK, preload_content=False)
        unread.auto_close = False
        assert io.BufferedReader(unread).read() == STREAM
    assert seen() == [EXACT] * 4


@pytest.mark.parametrize(("kind", "answer"), [("message", Message(message_id="m")), ("task", Task(id="t"))])
def test_calls_wait_for_the_agents_first_event(seen, reporter, receiver, kind, answer):
    with reporter.task("t"):
        context = SimpleNamespace(task_id="t", call_context=None, message=None, current_task=None)
        reporter._observer.execution_began(context)
        stream([STREAM])
        assert seen() == []
        reporter.report(answer)
        reporter.report(answer)
    assert seen("taskId", "state") == [{"taskId": "t", "state": "finished"}]
    assert receiver.bodies("callsSeen") == [{"taskId": "t"}]
    assert kind in receiver.stored[0]


def test_threads_take_the_task_and_pools_do_not_keep_it(reporter, monkeypatch):
    restored_later(monkeypatch, threading.Thread, "start")
    restored_later(monkeypatch, executors.ThreadPoolExecutor, "submit")
    restored_later(monkeypatch, pools.Pool, "__init__", "apply_async", "_map_async", "imap", "imap_unordered")
    threads.carry_into_threads(reporter._observer)
    threads.carry_into_executors(executors, reporter._observer)
    threads.carry_into_pools(pools, reporter._observer)

    def task(*arguments, **named):
        return reporter.task_id

    with reporter.task("first"):
        executor, pool, found = executors.ThreadPoolExecutor(1), pools.ThreadPool(1), []
        timer = threading.Timer(0, lambda: found.append(task()))
        timer.start()
        timer.join()
    assert found == ["first"]
    assert "run" not in vars(timer)
    with executor, pool:
        for task_id in ("first", None, "second"):
            with reporter.task(task_id):
                assert executor.submit(task, pool=1, func=2).result() == task_id
                assert [pool.apply(task), *pool.map(task, [1]), *pool.imap(func=task, iterable=[1])] == [task_id] * 3
