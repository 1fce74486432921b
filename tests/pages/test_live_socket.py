"""The live socket in this process, where renderings and frames can be counted."""

import asyncio
import threading
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from channels.testing import WebsocketCommunicator
from django.db import OperationalError

from dashboard import live
from dashboard.live import consumer, feed, panels, turns, view
from dashboard.views.overview import OVERVIEW
from tasks.db.threads import in_thread
from tasks.derived import freshness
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
    await socket.disconnect(timeout=45)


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
        assert list((await until(socket, bool))["regions"]) == [panel.template for panel in OVERVIEW.panels]
        assert (await until(socket, bool))["regions"] == {}
        await in_thread(send, ev.spend("t", "7"))
        assert list((await until(socket, shows("$7.00")))["regions"]) == [
            "overview/urgent.html",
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


async def test_a_skipped_panel_follows_with_no_hint_and_no_periodic_check(monkeypatch):
    monkeypatch.setattr(feed, "CHECK_EVERY", 3600)
    monkeypatch.setattr(panels, "KEPT_FOR", 3600)
    await in_thread(send, ev.task("t"), ev.task("reader", references=["t"]))
    await in_thread(freshness.for_answer)
    async with viewer("view=task-summary&params=agent%3Dworker%26task%3Dt") as socket:
        await until(socket, shows("Working"))
        [mine] = feed.hub().feeds.values()
        await in_thread(send, ev.spend("t", "7"), ev.task("further", references=["reader"]))
        await in_thread(freshness.for_answer)
        render = mine.view.render

        def render_and_run_out(self, *args):
            rendering = render(*args)
            mine.kept.until = 0
            return rendering

        monkeypatch.setattr(view.LiveView, "render", render_and_run_out)
        mine.hint(None)
        assert "task/lineage.html" not in (await until(socket, shows("$7.00")))["regions"]
        await until(socket, lambda frame: "task/lineage.html" in frame["regions"])


@pytest.mark.parametrize(("lane", "pages"), [("new", 4), ("quick", 2), ("heavy", 2), ("slow", 7)])
async def test_views_that_hang_delay_no_other(monkeypatch, lane, pages):
    hanging, released, entered = threading.Event(), threading.Event(), threading.Semaphore(0)

    def load(params, principal):
        if hanging.is_set():
            entered.release()
            released.wait(60)
        return {}

    monkeypatch.setattr(view, "VIEWS", {})  # Sockets find the view through the real registry, and only in this test.
    monkeypatch.setitem(consumer.VIEWS, "hangs", view.LiveView("hangs", load, []))
    monkeypatch.setattr(feed.Feed, "lane", property(lambda self: lane if self.view.name == "hangs" else "quick"))
    async with AsyncExitStack() as stack:
        socket = await stack.enter_async_context(viewer())
        await until(socket, bool)
        hanging.set()
        stack.callback(released.set)
        for number in range(pages):
            await stack.enter_async_context(viewer(f"view=hangs&params={number}", name=f"viewer{number}"))
        for _ in range(min(pages, turns.WIDTHS[lane])):
            assert await asyncio.to_thread(entered.acquire, timeout=45)
        await in_thread(send, ev.spend("t", "7"))
        feed.hub().hint(None)
        await until(socket, shows("$7.00"))


async def test_one_long_rendering_does_not_make_a_quick_view_slow():
    async with viewer() as socket:
        [mine] = feed.hub().feeds.values()
        await socket.receive_json_from(45)  # Unanswered, so nothing more is drawn.
        slow = [([9], "slow"), ([0.01, 9], "quick"), ([9, 9], "slow"), ([9, 0.01], "quick")]
        for took, lane in [([], "new"), ([0.5, 0.01], "quick"), ([0.5, 9], "heavy"), *slow]:
            mine.took = took
            assert mine.lane == lane
