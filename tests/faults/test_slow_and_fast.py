"""One end is much faster than the other. The difference must not pile up in the server."""

import time
from contextlib import ExitStack, suppress

from websockets.exceptions import ConnectionClosed

from bench.harness import megabytes
from tests.faults.books import Sender, stored
from tests.faults.steps import live_page, note, under_way, until_told
from tests.server.test_backpressure import in_flight, writes_blocked
from tests.support import events as ev
from tests.support.waiting import wait_for


def test_viewers_that_never_read(server, threads):
    """Half of them acknowledge frames that they have not read, and so are sent more."""
    sender = Sender("watched", size=30, rate=600)
    with ExitStack() as stack:
        reader = stack.enter_context(live_page(server))
        until_told(reader)
        deaf = [stack.enter_context(live_page(server, max_queue=0, close_timeout=0)) for _ in range(20)]
        before = megabytes(server)
        pouring = threads.submit(sender.pour, server)
        while sender.answered.events < 3000 and not pouring.done():
            under_way(sender, events=30)
            for page in deaf[::2]:
                with suppress(ConnectionClosed):
                    page.send("shown")
        sender.finishing = True
        pouring.result()
        server.send(ev.task("last", text="The latest news"))
        until_told(reader, words="The latest news")
        after = megabytes(server)
    assert stored(server, "watched") == sender.sent
    assert after < before + 60
    note(sent_and_stored=sender.sent, memory=f"{before:.0f} MB, then {after:.0f} MB")


def test_senders_faster_than_the_disk(server, threads):
    """They never wait for an answer, and for a while the database takes nothing at all."""
    senders = [Sender(f"fast{number}", size=100, in_flight=10**6, words=1000) for number in range(4)]

    def held_up():
        sent = [sender.sent for sender in senders]
        time.sleep(1)
        return sent == [sender.sent for sender in senders]

    before = megabytes(server)
    with writes_blocked(server):
        pouring = [threads.submit(sender.pour, server) for sender in senders]
        wait_for(lambda: in_flight(server) > 2_000_000 and held_up(), "the senders to be held up", timeout=20)
    marks = [sender.sent.events + 2000 for sender in senders]
    for sender, mark in zip(senders, marks, strict=True):
        wait_for(lambda sender=sender, mark=mark: sender.sent.events > mark, "each sender to get its turn")
        sender.finishing = True
    assert [each.result() for each in pouring] == [None] * 4
    peak = megabytes(server, peak=True)
    assert [stored(server, sender.agent) for sender in senders] == [sender.sent for sender in senders]
    assert peak < before + 100
    total = sum((sender.sent for sender in senders[1:]), senders[0].sent)
    note(sent_and_stored=total, memory=f"{before:.0f} MB, at most {peak:.0f} MB")
