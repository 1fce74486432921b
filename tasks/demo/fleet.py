"""Runs every example agent, each on a port of its own, and their customers."""

import asyncio
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import httpx
import uvicorn
from starlette.types import Receive, Scope, Send
from taskwake_reporter import Reporter

from tasks.demo import newsroom, press_office, runaway, troublemakers
from tasks.demo.hosting import FolderStore, app_of, card_of, client_of
from tasks.demo.stories import Stories
from tasks.demo.worker import Worker

WORKERS: dict[str, type[Worker]] = {
    "translator": newsroom.Translator,
    "summarizer": newsroom.Summarizer,
    "publisher": newsroom.Publisher,
    "indexer": troublemakers.Indexer,
    "researcher": troublemakers.Researcher,
    "orchestrator": troublemakers.Orchestrator,
    "booking": troublemakers.Booking,
    "copywriter": press_office.Copywriter,
    "proofreader": press_office.Proofreader,
    "investigator": runaway.Investigator,
    "scout": runaway.Scout,
}


def url_of(listener: socket.socket) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


async def run(listeners: Mapping[str, socket.socket], reporters: Mapping[str, Reporter], plan: dict[str, Any]) -> None:
    folder, pace, bearer = Path(plan["folder"]), plan["pace"], plan["bearer"]
    first_start = not any(folder.glob("*/*.task"))
    cards = {name: card_of(name, worker, url_of(listeners[name])) for name, worker in WORKERS.items()}
    # No time limit: a cancel is answered only when its task has ended.
    http = httpx.AsyncClient(headers={"Authorization": f"Bearer {bearer}"}, timeout=None, trust_env=False)
    customers = {name: client_of(card, http) for name, card in cards.items()}

    apps = {}
    for name, worker in WORKERS.items():
        reporters[name].install()  # It reports the handler and the clients that are built next.
        peers = {peer: client_of(card, http) for peer, card in cards.items()}
        store = FolderStore(folder / name)
        await store.recover(reporters[name])
        apps[listeners[name].getsockname()[1]] = app_of(
            cards[name], worker(reporters[name], peers, pace), store, bearer
        )

    async def by_port(scope: Scope, receive: Receive, send: Send) -> None:
        await apps[scope["server"][1]](scope, receive, send)

    # By default both ends drop an idle connection after 5 s, so a request could go out on one that was being closed.
    config = uvicorn.Config(
        by_port, lifespan="off", ws="none", log_config=None, timeout_keep_alive=600, timeout_graceful_shutdown=1
    )
    stories = asyncio.create_task(Stories(customers, pace).run(with_history=first_start))
    await uvicorn.Server(config).serve(list(listeners.values()))
    stories.cancel()
