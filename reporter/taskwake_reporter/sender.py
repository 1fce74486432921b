"""The thread that sends batches until each is answered."""

import encodings.idna  # noqa: F401 (if our thread were importing it during a fork, the child could look up no host)
import json
import logging
import random
import threading
import time
from collections.abc import Callable
from typing import Any

from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import ClientConnection, connect

from .backlog import Backlog
from .dashboard import Dashboard
from .events import BATCH_EVENTS, Line, first_batch, frame, greeting_frame
from .quiet import log
from .spool import Spool

LINGER = 0.01  # Seconds for a batch to fill.
CONNECT_TIMEOUT = 5.0
ANSWER_TIMEOUT = 30.0
LONGEST_PAUSE = 5.0
MESSAGE_TOO_BIG = 1009
TOKEN_REVOKED = 4401

# At debug level websockets would log the token.
_socket_log = log.getChild("socket")
_socket_log.setLevel(logging.CRITICAL)


class Sender:
    def __init__(
        self, dashboard: Dashboard, backlog: Backlog, spool: Spool | None, greeting: Callable[[], dict[str, Any] | None]
    ) -> None:
        self._greeting = greeting
        self._dashboard, self._backlog, self._spool = dashboard, backlog, spool
        self._held: list[Line] = []  # Out of the backlog, and not answered yet.
        self._batch_size = BATCH_EVENTS
        self._number = 0
        self._trouble: str | None = None
        self._pause = 0.0
        self._answered = -1  # How many of the backlog's events are known to be settled.
        self._stopped = False
        self._work = threading.Event()
        self._hurry = threading.Event()
        self._state = threading.Condition()  # Guards `_held` and `_answered`. Reporting never takes it.
        self._thread = threading.Thread(target=self._run, name="taskwake-reporter", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        if not self._work.is_set():
            self._work.set()

    @property
    def in_trouble(self) -> bool:
        return self._trouble is not None

    def flush(self, timeout: float) -> bool:
        with self._state:
            # Wait only for the events so far, since a busy agent is never idle. The -1 makes it check the spool too.
            added, self._answered = self._backlog.added, -1
            self._hurry.set()
            self._work.set()
            return self._state.wait_for(lambda: self._answered >= added, timeout)

    def close(self, timeout: float) -> None:
        # With a spool, an outage that is already known is not worth waiting for.
        delivered = self.flush(0 if self._spool and self._trouble else timeout)
        self._stopped = True
        self._hurry.set()
        self._work.set()
        if not delivered and not self._spill():
            log.warning("Taskwake is closing with events that the dashboard has not confirmed; they may be lost")

    def _run(self) -> None:
        while not self._stopped:
            try:
                self._converse()
            except Exception as error:
                self._complain(error)
                self._pause = min(LONGEST_PAUSE, self._pause * 2 or 0.1)
                until = time.monotonic() + self._pause * random.uniform(0.5, 1)
                while not self._stopped:
                    self._spill()
                    if self._hurry.wait(0.1) or time.monotonic() > until:
                        break
                self._hurry.clear()

    def _converse(self) -> None:
        with connect(
            self._dashboard.socket_url,
            additional_headers=self._dashboard.headers,
            proxy=None if self._dashboard.is_local else True,
            open_timeout=CONNECT_TIMEOUT,
            close_timeout=1,
            compression=None,
            max_size=None,
            logger=_socket_log,
        ) as socket:
            greeted = None
            while not self._stopped:
                self._work.clear()
                if (greeting := self._greeting()) and greeting != greeted:
                    socket.send(greeting_frame(greeted := greeting))
                if batch := self._next_batch():
                    self._settle(batch, self._exchange(socket, batch))
                elif not self._backlog and not self._stopped:
                    self._work.wait()
                    time.sleep(LINGER)

    def _next_batch(self) -> list[Line]:
        with self._state:
            if not self._held and self._spool and self._spool.waiting:
                self._held = self._spool.oldest()
            if not self._held and not self._backlog.has_gaps:
                self._answered = self._backlog.taken
                self._state.notify_all()
            self._held = self._held or self._backlog.take()
            return first_batch(self._held[: self._batch_size])

    def _exchange(self, socket: ClientConnection, batch: list[Line]) -> dict[str, Any]:
        self._number += 1
        deadline = time.monotonic() + ANSWER_TIMEOUT
        try:
            socket.send(frame(self._number, batch), text=True)
            while time.monotonic() < deadline:
                try:
                    answer: dict[str, Any] = json.loads(socket.recv(timeout=1))
                except TimeoutError:
                    self._spill()
                    continue
                if answer["batch"] in (self._number, None):
                    return answer
        except ConnectionClosed as closed:
            if closed.rcvd and closed.rcvd.code == MESSAGE_TOO_BIG:
                self._settle(batch, {"error": "it is larger than the dashboard takes"})
            raise
        raise TimeoutError(f"no answer in {ANSWER_TIMEOUT:.0f} s")

    def _settle(self, batch: list[Line], answer: dict[str, Any]) -> None:
        if self._trouble:
            log.info("Taskwake is reachable again")
        self._trouble, self._pause = None, 0.0
        if "error" in answer and len(batch) > 1:
            # The dashboard's limits may be set lower than ours, or one event may spoil its neighbours.
            self._batch_size = len(batch) // 2
            return
        if "error" in answer:
            self._batch_size = BATCH_EVENTS
            self._lose(batch[0], answer["error"])
        elif len(batch) == self._batch_size:
            self._batch_size = min(BATCH_EVENTS, self._batch_size + 1)
        for refusal in answer.get("rejected", ()):
            self._lose(batch[refusal["index"]], f"the dashboard refused it: {refusal['error']}")
        with self._state:
            del self._held[: len(batch)]
            if self._spool:
                self._spool.remove(batch)

    def _lose(self, line: Line, cause: str) -> None:
        """Counts an event as dropped, so that its task's page says that the figures may be incomplete."""
        if line.task_id:
            self._backlog.drop(line.source, line.agent, line.task_id, cause)

    def _spill(self) -> bool:
        """Put all that waits into the spool, oldest first. False if some of it is only in memory."""
        with self._state:
            if not self._spool:
                return not self._held and not self._backlog
            if not self._spool.keep(self._held):
                return False
            waiting = len(self._backlog)  # What comes meanwhile can wait, or a busy agent would keep us here.
            while waiting > 0 and self._backlog:
                if not self._spool.keep(lines := self._backlog.take()):
                    self._held += lines
                    return False
                waiting -= len(lines)
            return True

    def _complain(self, error: Exception) -> None:
        trouble = str(error) or type(error).__name__
        refused = isinstance(error, InvalidStatus) and error.response.status_code in (401, 403)
        if refused or (isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code == TOKEN_REVOKED):
            trouble = "it refused the token"
        if trouble != self._trouble and not self._stopped:
            log.warning("Taskwake at %s takes no events, and will be tried again: %s", self._dashboard.url, trouble)
        self._trouble = trouble
