"""The A2A calls that the dashboard makes to one agent. Answers are the agent's own JSON."""

import asyncio
import time
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, Protocol

import httpx
from a2a import types as a2a
from google.protobuf.json_format import ParseDict, ParseError

from tasks.agents import addresses
from tasks.agents import card as cards
from tasks.agents.auth import Auth
from tasks.agents.failures import CallFailed, Denied, ErrorResponse, ExtensionNeeded, NotFound, Unreachable, Unsupported
from tasks.agents.http import OriginClient
from tasks.agents.http_transport import HttpTransport
from tasks.agents.pauses import Pause
from tasks.agents.responses import Page, read_page
from tasks.eventlog import health
from tasks.models.agents import Agent
from tasks.services.credentials import Unreadable, decrypt

CALL_SECONDS = 15
_CARD_KEPT_SECONDS = 300
_FAILURE_KEPT_SECONDS = 0.5
_PROBE_SECONDS = 5
_WHOLE_HISTORY = 10_000  # Some 0.3 servers give a history only when asked, and so does the Java SDK's ListTasks.


class _Transport(Protocol):
    async def call(self, method: str, params: object, seconds: float, own_connection: bool) -> bytes: ...
    def subscribe(self, params: object) -> AsyncGenerator[list[bytes], None]: ...
    async def close(self) -> None: ...


@dataclass(frozen=True)
class Connection:
    card: a2a.AgentCard
    interface: cards.Interface
    binding: _Transport


class Client:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.pause = Pause()
        self._origin, self._auth = OriginClient(agent.url, self.pause), Auth(None, self.pause)
        self._connection: Connection | None = None
        self._failure: CallFailed | None = None
        self._valid_until = 0.0
        self._connecting = asyncio.Lock()

    @property
    def exposes_credentials(self) -> bool:
        """Whether they leave this machine unencrypted."""
        url = self.agent.url
        return (
            bool(self.agent.credentials) and url.startswith("http:") and addresses.pin(url, "http://localhost") is None
        )

    async def close(self) -> None:
        await self._origin.close()
        if self._connection:
            await self._connection.binding.close()

    async def connect(self) -> Connection:
        """Read the card, unless that was done lately. Callers that wait together share the outcome."""
        async with self._connecting:
            if time.monotonic() >= self._valid_until:
                try:
                    self._connection, self._failure = await self._connect(), None
                except (Denied, Unreachable) as failure:
                    self._failure = failure
                except CallFailed as failure:  # Whatever became of the card, the call itself was not made.
                    self._failure = Unreachable(f"The agent's card could not be read. {failure}")
                self._valid_until = time.monotonic() + (_FAILURE_KEPT_SECONDS if self._failure else _CARD_KEPT_SECONDS)
        if self._failure:
            self._note(self._failure)
            raise self._failure.with_traceback(None)
        assert self._connection
        return self._connection

    async def get_task(self, task_id: str, seconds: float = CALL_SECONDS) -> bytes:
        history = _WHOLE_HISTORY if (await self.connect()).interface.legacy else None
        return await self._call("get_task", a2a.GetTaskRequest(id=task_id, history_length=history), seconds)

    async def list_tasks(
        self, size: int, page: str = "", context_id: str = "", history: bool = False, seconds: float = CALL_SECONDS
    ) -> Page:
        if (await self.connect()).interface.legacy:
            raise Unsupported("The agent speaks A2A 0.3, which cannot list tasks.")
        params = a2a.ListTasksRequest(
            page_size=size, page_token=page, context_id=context_id, history_length=_WHOLE_HISTORY if history else 0
        )
        return read_page(await self._call("list_tasks", params, seconds))

    async def cancel_task(self, task_id: str, metadata: dict[str, Any], seconds: float) -> bytes:
        return await self._call("cancel_task", a2a.CancelTaskRequest(id=task_id, metadata=metadata), seconds, True)

    async def send_message(self, message: dict[str, Any], seconds: float) -> bytes:
        request = {"message": message, "configuration": {"returnImmediately": True}}
        try:
            params = ParseDict(request, a2a.SendMessageRequest(), ignore_unknown_fields=True)
        except ParseError as error:
            raise ErrorResponse(f"The message is not valid A2A, and was not sent: {error}") from None
        return await self._call("send_message", params, seconds, True)

    async def subscribe(self, task_id: str) -> AsyncGenerator[list[bytes], None]:
        connection = await self.connect()
        params = a2a.SubscribeToTaskRequest(id=task_id, tenant=connection.interface.tenant)
        async with aclosing(connection.binding.subscribe(params)) as arrivals:
            async for events in arrivals:
                yield events

    async def _call(self, method: str, params: Any, seconds: float, own_connection: bool = False) -> bytes:
        connection = await self.connect()
        params.tenant = connection.interface.tenant
        try:
            try:
                answer = await self._signed_in(connection.binding, method, params, seconds, own_connection)
            except Denied as denied:
                if method == "list_tasks" and await self._shows_tasks(connection):
                    # As the Go SDK does when it knows no user. Cancels still get through.
                    raise Unsupported(f"The agent lists tasks only to a user whom it has signed in. {denied}") from None
                raise
        except CallFailed as failure:
            self._note(failure)
            if isinstance(failure, Unreachable | Unsupported | ExtensionNeeded):
                self._valid_until = 0.0  # It may come back as another version, or at another path.
            raise
        self._note(None)
        return answer

    async def _signed_in(
        self, binding: _Transport, method: str, params: object, seconds: float, own_connection: bool
    ) -> bytes:
        try:
            return await binding.call(method, params, seconds, own_connection)
        except Denied:
            if not self._auth.renew():
                raise
            return await binding.call(method, params, seconds, own_connection)

    async def _probe(self, connection: Connection) -> bytes:
        """Ask for a task that does not exist."""
        params = a2a.GetTaskRequest(id=str(uuid.uuid4()), tenant=connection.interface.tenant)
        return await connection.binding.call("get_task", params, _PROBE_SECONDS, False)

    async def _shows_tasks(self, connection: Connection) -> bool:
        try:
            await self._probe(connection)
        except CallFailed as failure:
            return isinstance(failure, NotFound)
        return False

    async def _is_served(self, connection: Connection) -> bool:
        """Whether an agent may be at this URL. Only a clear no lets the next be tried, which may be another's."""
        try:
            return (await self._probe(connection)).lstrip().startswith(b"{")
        except CallFailed as failure:
            return not isinstance(failure, Unsupported)

    def _note(self, failure: CallFailed | None) -> None:
        """Whether calls get through. Other failures may be one call's own, or a proxy's, and tell nothing."""
        if isinstance(failure, Unreachable | Denied):
            health.called(self.agent, f"{failure} {failure.remedy}")
        elif failure is None or isinstance(failure, NotFound):
            health.called(self.agent)

    async def _connect(self) -> Connection:
        agent = self.agent
        try:
            self._auth.credentials = decrypt(agent.credentials)
            found = await cards.fetch_card(agent.url, self._origin, self._auth)
        except Unreadable as error:
            raise Unreachable(str(error), "Enter the agent's credentials again.") from None
        except (httpx.InvalidURL, ValueError):
            raise Unreachable("The agent's URL is not valid.", "Correct it in the agent's settings.") from None
        self._auth.key_place = cards.key_place(found.card) or self._auth.key_place
        connection = await self._locate(found, cards.choose_interface(found, agent.grpc_address))
        if self._connection and self._connection.binding is not connection.binding:
            await self._connection.binding.close()
        return connection

    async def _locate(self, found: cards.Found, interfaces: list[cards.Interface]) -> Connection:
        """Behind a proxy, the card's address can mean several URLs. Take the first at which an agent answers."""
        if len(interfaces) > 1:
            for interface in interfaces:
                if not addresses.is_under(interface.url, addresses.prefix_of(found.url)):
                    await cards.check_unclaimed(interface.url, found, self._origin, self._auth)
                if await self._is_served(connection := await self._bind(found.card, interface)):
                    return connection
        return await self._bind(found.card, interfaces[0])

    async def _bind(self, card: a2a.AgentCard, interface: cards.Interface) -> Connection:
        agent = self.agent
        if (known := self._connection) and known.interface == interface:
            return Connection(card, interface, known.binding)
        if interface.binding != cards.GRPC:
            # In a thread, since the SDK's code for 0.3 takes a while to import.
            binding = await asyncio.to_thread(HttpTransport, card, interface, self._origin, self._auth)
            return Connection(card, interface, binding)
        try:  # Imported late, since gRPC is large and optional.
            from tasks.agents.grpc_transport import GrpcTransport
        except ImportError:
            raise Unreachable("gRPC support is not installed.", "Install Taskwake with its grpc extra.") from None
        return Connection(card, interface, GrpcTransport(card, interface, self._auth, agent.url.startswith("https")))
