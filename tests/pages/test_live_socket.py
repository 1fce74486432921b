"""The live socket in this process, where renderings and frames can be counted."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from channels.testing import WebsocketCommunicator
from django.db import OperationalError

from dashboard import live
from dashboard.live import feed, view
from dashboard.views.overview import OVERVIEW
from tasks.db.threads import in_thread
from tasks.models.access import Token
from tasks.services.tokens import create_token
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db(transaction=True)


@asynccontextmanager
async def viewer(query="view=overview", agents=None, name="viewer"):
    token = await in_thread(create_token, name, "viewer", agents)
    headers = [(b"authorization", f"Bearer {token}".encode())]
    socket = WebsocketCommunicator(live.LiveConsumer.as_asgi(), f"/ws/live?{query}", headers)
    assert (await socket.connect(30))[0]
    yield socket
    await socket.disconnect()


async def until(socket, holds):
    async with asyncio.timeout(45):
        while True:
            frame = await socket.receive_json_from(45)
            await socket.send_to("shown")
            if holds(frame):
                return frame


def shows(words):
    return lambda frame: words in "".join(frame["regions"].values())


async def test_all_is_sent_on_connect_and_then_only_changes_though_no_hint_comes():
    await in_thread(send, ev.task("t"))
    async with viewer() as socket:
        assert list((await until(socket, bool))["regions"]) == OVERVIEW.regions
        assert (await until(socket, bool))["regions"] == {}
        await in_thread(send, ev.spend("t", "7"))
        assert list((await until(socket, shows("$7.00")))["regions"]) == [
            "overview/attention.html",
            "overview/list.html",
        ]


async def test_a_hint_needs_no_periodic_check(monkeypatch):
    monkeypatch.setattr(feed, "CHECK_EVERY", 3600)
    job = asyncio.create_task(live.run())
    await in_thread(send, ev.task("t"))
    async with viewer("view=task-summary&params=agent%3Dworker%26task%3Dt") as socket:
        await until(socket, shows("Working"))
        await in_thread(send, ev.status("t", "completed"))
        await until(socket, shows("Completed"))
    job.cancel()


async def test_viewers_share_a_rendering_only_within_one_scope():
    await in_thread(send, ev.task("t", text="Public work"), ev.task("s", text="Secret work", agent="secret"))
    async with viewer(name="a") as a, viewer(name="b") as b, viewer(name="c", agents=["worker"]) as limited:
        assert sorted(len(each.viewers) for each in feed.hub().feeds.values()) == [1, 2]
        await until(a, shows("Secret work"))
        await until(b, shows("Secret work"))
        assert not shows("Secret work")(await until(limited, shows("Public work")))
    assert not feed.hub().feeds


async def test_a_viewer_that_never_reads_is_sent_one_frame_and_later_the_newest():
    async with viewer(name="idle") as idle, viewer(name="reader") as reader:
        await idle.receive_json_from(45)
        for amount in range(1, 3):
            await in_thread(send, ev.spend("t", "1"))
            await until(reader, shows(f"${amount}.00"))
        assert idle.output_queue.empty()
        await idle.send_to("shown")
        assert shows("$2.00")(await idle.receive_json_from(45))


async def test_the_page_is_told_while_the_database_cannot_be_read(monkeypatch):
    def down(*args, **kwargs):
        raise OperationalError("the connection is closed")

    async with viewer() as socket:
        await until(socket, bool)
        with monkeypatch.context() as patch:
            patch.setattr(view.freshness, "for_page", down)
            await until(socket, lambda frame: frame["state"] == "stale")
        await until(socket, lambda frame: frame["state"] == "live")


async def test_a_task_out_of_scope_gives_nothing():
    await in_thread(send, ev.task("t"), ev.task("s", agent="secret"))
    async with viewer("view=task-summary&params=agent%3Dsecret%26task%3Ds", agents=["worker"]) as socket:
        frame = await until(socket, bool)
        assert (frame["state"], frame["regions"]) == ("gone", {})


async def test_revoking_closes_the_socket():
    async with viewer() as socket:
        await socket.receive_json_from(45)
        await in_thread(Token.objects.all().delete)
        assert await socket.receive_output(45) == {"type": "websocket.close", "code": 4401}


async def test_a_stranger_is_refused():
    socket = WebsocketCommunicator(live.LiveConsumer.as_asgi(), "/ws/live?view=overview")
    assert not (await socket.connect(30))[0]
