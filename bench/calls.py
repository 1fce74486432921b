"""What following a model call costs the agent: on the thread that calls, and on the reporter's own."""

import json
import logging
import socket
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "reporter"))

import httpx2
from taskwake_reporter import Reporter
from taskwake_reporter.calls.clients import tap_httpx
from taskwake_reporter.calls.tracker import Tracker

from bench.harness import Row

ROUNDS, CALLS, CHUNKS = 9, 200, 5000
PROMPT = json.dumps({"model": "gpt-4o", "messages": [{"role": "user", "content": "word " * 200}] * 40}).encode()
ABOUT = {"id": "chatcmpl-0123456789", "object": "chat.completion", "created": 1_790_000_000, "model": "gpt-4o"}
USAGE = {"usage": {"prompt_tokens": 8000, "completion_tokens": 200}}
ANSWER = json.dumps(ABOUT | {"choices": [{"message": {"content": "word " * 200}}]} | USAGE).encode()
CHUNK = b"data: %s\n\n" % json.dumps(ABOUT | {"choices": [{"index": 0, "delta": {"content": " word"}}]}).encode()
URL = "http://127.0.0.1/v1/chat/completions"


def client(chunks, content_type):
    """With no network, whose noise would drown the difference."""

    def answer(request):
        return httpx2.Response(200, headers={"content-type": content_type}, content=iter(chunks))

    return httpx2.Client(transport=httpx2.MockTransport(answer))


def call(whole=client([ANSWER], "application/json")):  # noqa: B008
    for _ in range(CALLS):
        whole.post(URL, content=PROMPT)
    return CALLS


def chunk(streaming=client([CHUNK] * CHUNKS, "text/event-stream")):  # noqa: B008
    with streaming.stream("POST", URL, content=PROMPT) as response:
        return sum(1 for _ in response.iter_bytes())


def microseconds(work, tracker):
    """Processor time for each piece of work: the calling thread's, and all threads'."""
    thread, process = time.thread_time(), time.process_time()
    count = work()
    thread = time.thread_time() - thread
    tracker.flush()
    return thread / count * 1e6, (time.process_time() - process) / count * 1e6


def added(work, reporter, tracker):
    plain, rounds = (httpx2.Client.send, httpx2.AsyncClient.send), []
    for _ in range(ROUNDS):
        before = microseconds(work, tracker)
        tap_httpx(httpx2, tracker)
        with reporter.task("task"):
            after = microseconds(work, tracker)
        httpx2.Client.send, httpx2.AsyncClient.send = plain
        rounds.append([tapped - bare for tapped, bare in zip(after, before, strict=True)])
    return [statistics.median(each) for each in zip(*rounds, strict=True)]


def measure(run):
    logging.disable()
    with socket.create_server(("127.0.0.1", 0)) as silent:  # It never answers, so the sender does not compete.
        reporter = Reporter(f"http://127.0.0.1:{silent.getsockname()[1]}", "token")
        tracker = Tracker(reporter._observer, reporter._outbox)
        for work, what, most in ((call, "a model call with a 40 KB prompt", 500), (chunk, "a streamed chunk", 20)):
            own, everywhere = added(work, reporter, tracker)
            result = f"{own:.1f} µs on the agent's thread, {everywhere:.1f} µs with the reporter's"
            yield Row(f"Time added to {what}", f"under {most} µs on the agent's thread", result, own < most)
        assert reporter._outbox.backlog.added >= 2 * ROUNDS * CALLS and not reporter.dropped
        tracker.close()
        reporter.close(timeout=0)
