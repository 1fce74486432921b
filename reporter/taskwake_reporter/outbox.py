"""A reporter's backlog and sender: started on first use, and anew in a forked child."""

import sys
import threading
from pathlib import Path
from typing import Any

from .backlog import Backlog
from .dashboard import Dashboard
from .sender import Sender
from .spool import Spool


class Outbox:
    def __init__(self, dashboard: Dashboard, agent: str | None, max_bytes: int, spool: Path | None) -> None:
        self._dashboard, self._agent, self._max_bytes, self._spool = dashboard, agent, max_bytes, spool
        self._closed = dashboard.problem is not None
        self.reset()

    def reset(self) -> None:
        """A child has none of its parent's threads, and must repeat neither its events nor its ids."""
        self.backlog = Backlog(self._max_bytes)
        self._sender: Sender | None = None
        self._starting = threading.RLock()

    def start(self) -> None:
        with self._starting:
            if not self._sender and not self._closed:
                self._sender = Sender(self._dashboard, self.backlog, Spool(self._spool) if self._spool else None)
                _close_when_worker_ends(self)

    def put(
        self,
        task_id: str,
        kind: str,
        body: Any,
        *,
        peer: str | None = None,
        id: str | None = None,
        time: int | None = None,
    ) -> None:
        """Queue an event of our own agent, or what we saw of `peer` as its client."""
        if self._closed:
            return
        self.backlog.add("client" if peer else "reporter", peer or self._agent, task_id, kind, body, id, time)
        if self._sender:
            self._sender.wake()
        else:
            self.start()

    def flush(self, timeout: float) -> bool:
        if self._closed:
            return False
        return self._sender.flush(timeout) if self._sender else True

    def close(self, timeout: float) -> None:
        if self._sender and not self._closed:
            self._sender.close(timeout)
        self._closed = True


def _close_when_worker_ends(outbox: Outbox) -> None:
    """A multiprocessing worker leaves by os._exit, which runs these finalizers and nothing of atexit."""
    if (util := sys.modules.get("multiprocessing.util")) and sys.modules["multiprocessing"].parent_process():
        util.Finalize(None, outbox.close, args=(5.0,), exitpriority=0)
