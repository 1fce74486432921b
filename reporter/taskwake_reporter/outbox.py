"""A reporter's backlog and sender: started on first use, and anew in a forked child."""

import sys
import threading
from pathlib import Path
from typing import Any, Protocol

from .backlog import Backlog
from .dashboard import Dashboard
from .sender import Sender
from .spool import Spool

QUICK_EXIT = 2.0  # seconds
QUICK_EXIT_IN_AN_OUTAGE = 0.3  # seconds


class Feeder(Protocol):
    """A part that may have events yet to put."""

    def flush(self) -> None: ...
    def close(self) -> None: ...
    def reset(self) -> None: ...


class Outbox:
    def __init__(self, dashboard: Dashboard, agent: str | None, max_bytes: int, spool: Path | None) -> None:
        self._dashboard, self.agent, self._max_bytes, self._spool = dashboard, agent, max_bytes, spool
        self.closed = dashboard.problem is not None
        self.quick_exit = False  # Whether an exit waits only briefly for the dashboard.
        self._greeting: dict[str, Any] | None = None
        self.feeders: list[Feeder] = []
        self.reset()

    def reset(self) -> None:
        """A child has none of its parent's threads, and must repeat neither its events nor its ids."""
        self.backlog = Backlog(self._max_bytes)
        self._sender: Sender | None = None
        self._starting = threading.RLock()
        for feeder in self.feeders:
            feeder.reset()

    def start(self) -> None:
        with self._starting:
            if not self._sender and not self.closed:
                spool = Spool(self._spool) if self._spool else None
                self._sender = Sender(self._dashboard, self.backlog, spool, lambda: self._greeting)
                _close_when_worker_ends(self)

    def greet(self, greeting: dict[str, Any] | None) -> None:
        """Sent first on each connection, and again when it changes. It opens no connection."""
        self._greeting = greeting
        if self._sender:
            self._sender.wake()

    def put(
        self,
        task_id: str,
        kind: str,
        body: Any,
        *,
        peer: str | None = None,
        id: str | None = None,
        time: int | None = None,
        beside: dict[str, str] | None = None,
    ) -> None:
        """Queue an event of our own agent, or what we saw of `peer` as its client."""
        if self.closed:
            return
        self.backlog.add("client" if peer else "reporter", peer or self.agent, task_id, kind, body, id, time, beside)
        if self._sender:
            self._sender.wake()
        else:
            self.start()

    def flush(self, timeout: float) -> bool:
        if self.closed:
            return False
        for feeder in self.feeders:
            feeder.flush()
        return self._sender.flush(timeout) if self._sender else True

    def close(self, timeout: float) -> None:
        for feeder in self.feeders:
            feeder.close()
        if self._sender and not self.closed:
            if self.quick_exit:
                timeout = min(timeout, QUICK_EXIT_IN_AN_OUTAGE if self._sender.in_trouble else QUICK_EXIT)
            self._sender.close(timeout)
        self.closed = True


def _close_when_worker_ends(outbox: Outbox) -> None:
    """A multiprocessing worker leaves by os._exit, which runs these finalizers and nothing of atexit."""
    if (util := sys.modules.get("multiprocessing.util")) and sys.modules["multiprocessing"].parent_process():
        util.Finalize(None, outbox.close, args=(5.0,), exitpriority=0)
