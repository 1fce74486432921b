"""Starts the server and its jobs, and shuts them down gracefully on a signal."""

from daphne.server import Server as Daphne, twisted_loop  # isort: skip  # It must be the first to choose a reactor.

import asyncio
import errno
import gc
import logging
import signal
import sys
from collections.abc import Callable, Collection
from contextlib import ExitStack
from functools import partial
from typing import Any

from django.conf import settings
from django.db import connection
from twisted.internet import reactor as installed_reactor
from twisted.internet.error import CannotListenError

from dashboard import roles as role
from dashboard.asgi import application_for
from dashboard.server import jobs
from dashboard.server.http import Factory, Request
from dashboard.server.sockets import RESTARTING, Inbox, Socket
from tasks import addresses
from tasks.eventlog.writer import writer

log = logging.getLogger("dashboard.server")
reactor: Any = installed_reactor

# Seconds. A thread gives up the interpreter for each row that it reads, and by default waits 5 ms to get it back.
_SWITCH_AFTER = 0.001
_GRACE = 8  # seconds for requests to finish, and then for jobs to stop


class CannotListen(Exception):
    pass


def serve(
    host: str, port: int, roles: Collection[str] = role.ROLES, on_ready: Callable[[str], None] = lambda url: None
) -> None:
    """Serves until SIGTERM or SIGINT. `on_ready` gets the local URL once the port is open, and may use the database."""
    sys.setswitchinterval(_SWITCH_AFTER)
    with ExitStack() as stack:

        def ready(url: str) -> None:
            if role.WEB in roles:
                stack.enter_context(addresses.published(settings.DATA_DIR, settings.PUBLIC_URL or url))
            on_ready(url)

        Server(host, port, roles, ready).run()
    writer.close()


class Server(Daphne):
    def __init__(self, host: str, port: int, roles: Collection[str], on_ready: Callable[[str], None]) -> None:
        super().__init__(
            application_for(roles),
            endpoints=["none"],
            signal_handlers=False,
            action_logger=_log_request,
            request_buffer_size=65536,
            websocket_timeout=-1,
            websocket_handshake_timeout=20,
            websocket_max_message_size=settings.LIMITS.bytes,
            websocket_max_frame_size=settings.LIMITS.bytes,
            proxy_forwarded_address_header="X-Forwarded-For" if settings.BEHIND_TLS else None,
            ready_callable=partial(self._start, host, port, roles, on_ready),
            server_name="taskwake",
        )
        self.endpoints: list[str] = []  # Daphne insists on one, but would listen with its own factory.
        self.stopping: asyncio.Task[None] | None = None

    def _start(self, host: str, port: int, roles: Collection[str], on_ready: Callable[[str], None]) -> None:
        self.ws_factory.protocol = Socket
        self.ws_factory.setProtocolOptions(failByDrop=False, closeHandshakeTimeout=5)  # Say why we close.
        try:
            self.port = reactor.listenTCP(port, Factory(self), backlog=1024, interface=host)
        except CannotListenError as error:
            cause = error.socketError
            if cause.errno == errno.EADDRINUSE:
                raise CannotListen(f"Port {port} is in use. Stop what holds it, or choose one with --port.") from None
            raise CannotListen(f"Cannot listen on {host} port {port}: {cause.strerror}.") from None
        for number in (signal.SIGTERM, signal.SIGINT):
            twisted_loop.add_signal_handler(number, self._signalled)
        local = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        on_ready(f"http://{local}:{self.port.getHost().port}")
        connection.close()  # This thread now belongs to the event loop.
        gc.freeze()  # or each full collection would walk every imported module again
        self.jobs = [twisted_loop.create_task(jobs.supervise(*job)) for job in jobs.for_roles(roles).items()]

    def create_application(self, protocol: Request | Socket, scope: dict[str, Any]) -> asyncio.Queue[dict[str, Any]]:
        inbox: asyncio.Queue[dict[str, Any]]
        if isinstance(protocol, Socket):
            inbox = Inbox(protocol)
        else:
            inbox = asyncio.Queue()
            scope["waiting_since"] = protocol.waiting_since
        scope["asgi"] = {"version": "3.0"}
        instance = self.application(scope, inbox.get, partial(self.handle_reply, protocol))
        self.connections[protocol]["application_instance"] = asyncio.ensure_future(instance)
        return inbox

    async def handle_reply(self, protocol: Request | Socket, message: dict[str, Any]) -> None:
        await super().handle_reply(protocol, message)
        if message.get("more_body"):
            await protocol.drained()
            await asyncio.sleep(0)  # A long answer to a fast reader must not keep the loop to itself.

    def _signalled(self) -> None:
        if self.stopping is None:
            self.stopping = twisted_loop.create_task(self._drain())
        else:
            self.stop()

    async def _drain(self) -> None:
        log.info("Stopping")
        try:
            self.port.stopListening()
            for socket in self._open_sockets():
                socket.stop_reading()
            await _wait(self._instances(), _GRACE)
            for socket in self._open_sockets():
                socket.serverClose(RESTARTING)
            for job in self.jobs:
                job.cancel()
            await asyncio.gather(_wait(self.jobs, _GRACE), asyncio.sleep(0.05))  # The last frames leave meanwhile.
        finally:
            self.stop()

    def _open_sockets(self) -> list[Socket]:
        return [each for each in self.connections if isinstance(each, Socket) and each.state == each.STATE_OPEN]

    def _instances(self) -> list[asyncio.Task[None]]:
        return [instance for each in self.connections.values() if (instance := each.get("application_instance"))]

    def kill_all_applications(self) -> None:
        """Daphne's own fails on a connection that has no application."""
        for instance in self._instances():
            instance.cancel()


async def _wait(tasks: list[asyncio.Task[None]], seconds: float) -> None:
    if tasks:
        await asyncio.wait(tasks, timeout=seconds)


def _log_request(protocol: str, action: str, details: dict[str, Any]) -> None:
    if log.isEnabledFor(logging.DEBUG):
        log.debug("%s %s", protocol, action, extra=details | {"path": details["path"].partition("?")[0]})
