"""A watched agent hangs, or answers without end. The rest of the dashboard must not notice."""

import gzip
import itertools
import json
import resource
import zlib

import pytest

from bench.harness import megabytes
from tests.agents.scripted import CARD, STREAM, Raw, Scripted, sse, task
from tests.faults.books import Sender, query, stored
from tests.faults.steps import MEMORY_CAP, note, request_cancel, under_way, until
from tests.support import events as ev
from tests.support.waiting import wait_for

GZIP = {"Content-Encoding": "gzip"}
RATE = 300


@pytest.fixture(scope="module")
def good_agent():
    with Scripted() as agent:
        yield agent


@pytest.fixture(scope="module")
def server(module_install, limit, good_agent):
    server = module_install(TASKWAKE_LIMIT_RATE=RATE).start()
    limit(server.process, resource.RLIMIT_DATA, MEMORY_CAP)
    server.add_agent("good", "--url", good_agent.url)
    return server


def for_ever(agent, piece):
    while not agent.closing.is_set():
        yield piece


def hangs(agent):
    agent.answers |= dict.fromkeys(["GetTask", "CancelTask", "ListTasks"], agent.hang)
    return lambda: agent.asked("CancelTask") and agent.asked("ListTasks")


def answers_without_end(agent):
    endless = dict.fromkeys(["GetTask", "CancelTask", "ListTasks"], lambda _: Raw(for_ever(agent, b" " * 65_536)))
    agent.answers |= endless
    return lambda: len(agent.asked("ListTasks")) > 2


def has_a_card_without_end(agent):
    agent.answers[CARD] = lambda _: Raw([gzip.compress(b" " * 2**26)], headers=GZIP)
    return lambda: len(agent.asked(CARD)) > 2


def streams_compressed_nothing(agent):
    packer = zlib.compressobj(wbits=31)
    first, more = (packer.compress(b"\n" * 2**24) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    agent.card["capabilities"]["streaming"] = True
    agent.answers["ListTasks"] = lambda _: {"tasks": [task("streamed")]}
    agent.answers["SubscribeToTask"] = lambda _: Raw(
        itertools.chain([first], for_ever(agent, more)), 200, STREAM | GZIP
    )
    return lambda: agent.asked("SubscribeToTask")


def lists(entries):
    def fault(agent):
        def page(_):
            text = f'{{"result": {{"nextPageToken": "{next(pages)}", "tasks": [{entries(next(pages))}]}}}}'
            return Raw([text.encode()])

        pages = itertools.count()
        agent.answers["ListTasks"] = page
        return lambda: sum("pageToken" not in each.params for each in agent.asked("ListTasks")) > 3

    return fault


FAULTS = {
    "hangs": hangs,
    "answers without end": answers_without_end,
    "has a card without end": has_a_card_without_end,
    "streams compressed nothing": streams_compressed_nothing,
    "lists huge ids without end": lists(lambda page: json.dumps({"id": f"{page}" + "x" * 15_000_000})),
    "lists millions on a page": lists(lambda page: "0," * 8_000_000 + "0"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_others_are_served_and_memory_is_bounded(server, scripted, threads, name):
    agent = name.replace(" ", "-")
    scripted.answers["CancelTask"] = scripted.answers["GetTask"]
    has_gone_on = FAULTS[name](scripted)
    server.send(ev.task("t"), ev.spend("t", "4.50"), agent=agent)
    before, sender = megabytes(server), Sender(f"beside-{agent}", size=10, in_flight=1, rate=100)
    pouring = threads.submit(sender.pour, server)
    try:
        server.add_agent(agent, "--url", scripted.url, "--watch")
        request_cancel(server, agent, "t")
        wait_for(has_gone_on, "the fault")
        under_way(sender, events=100)
        server.send(ev.task(agent), agent="good")
        request_cancel(server, "good", agent)
        until(server, "good", agent, "canceled")
    finally:
        sender.finishing = True
    assert pouring.result() is None and stored(server, sender.agent) == sender.sent
    asked = server.task(agent, "t")
    assert (asked["cancel"]["outcome"], asked["spend"][0]["total"]) == ("pending", "4.5")
    assert megabytes(server, peak=True) < 400 and "Traceback" not in server.log
    note(beside_it=sender.sent, memory=f"{before:.0f} MB, at most {megabytes(server, peak=True):.0f} MB so far")


def test_a_stream_of_sound_events_without_end_keeps_to_the_rate_limit(server, scripted):
    piece = sse(ev.spend("t", "0.01"))
    scripted.card["capabilities"]["streaming"] = True
    scripted.answers["ListTasks"] = lambda _: {"tasks": [task("t")]}
    scripted.answers["SubscribeToTask"] = lambda _: Raw(for_ever(scripted, piece * 10), headers=STREAM)
    server.add_agent("flood", "--url", scripted.url, "--watch")

    def span():
        query_text = "SELECT count(*), max(received_at) - min(received_at) FROM event WHERE kind = 'Spend'"
        [(events, micros)] = query(server, query_text + " AND source = 'stream'")
        return (micros or 0) > 4e6 and (events, micros / 1e6)

    events, seconds = wait_for(span, "four seconds of the stream", interval=0.3)
    one_read = 2**17 / len(piece)
    assert RATE < events < RATE * (seconds + 2) + 2 * one_read
    note(events=events, seconds=seconds, memory=f"{megabytes(server):.0f} MB")
