"""Serves an example agent with a2a-sdk, behind a bearer token."""

import inspect
import secrets
from pathlib import Path

import httpx
from a2a.client import Client, ClientConfig, ClientFactory
from a2a.helpers import new_text_message
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCard, Task, TaskState, TaskStatusUpdateEvent
from google.protobuf.json_format import ParseDict
from google.protobuf.message import DecodeError
from starlette.applications import Starlette
from starlette.authentication import AuthCredentials, AuthenticationBackend, AuthenticationError, SimpleUser
from starlette.middleware import Middleware
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from taskwake_reporter import Reporter

from tasks.demo.calls import has_ended
from tasks.demo.worker import Worker

KEPT_TASKS = 200


def card_of(name: str, worker: type[Worker], url: str) -> AgentCard:
    description = f"{inspect.getdoc(worker)} Its work and its costs are simulated."
    card = {
        "name": name,
        "description": description,
        "version": "1",
        "supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "capabilities": {"streaming": True},
        "securitySchemes": {"bearer": {"httpAuthSecurityScheme": {"scheme": "bearer"}}},
        "securityRequirements": [{"schemes": {"bearer": {}}}],
        "defaultInputModes": ["text/plain", "application/json"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": name, "name": name, "description": description, "tags": ["demo"]}],
    }
    return ParseDict(card, AgentCard())


def client_of(card: AgentCard, http: httpx.AsyncClient) -> Client:
    return ClientFactory(ClientConfig(streaming=False, polling=True, httpx_client=http)).create(card)


class Bearer(AuthenticationBackend):
    def __init__(self, token: str) -> None:
        self._header = f"Bearer {token}".encode()

    async def authenticate(self, conn: HTTPConnection) -> tuple[AuthCredentials, SimpleUser] | None:
        if conn.url.path.startswith("/.well-known/"):
            return None
        if not secrets.compare_digest(conn.headers.get("Authorization", "").encode(), self._header):
            raise AuthenticationError
        return AuthCredentials(), SimpleUser("demo client")


class FolderStore(InMemoryTaskStore):
    """The latest tasks, also on disk, so that the agent still knows them when the demo starts again."""

    def __init__(self, folder: Path) -> None:
        super().__init__(owner_resolver=lambda _: "demo")
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._ids: dict[str, None] = {}

    async def save(self, task: Task, context: ServerCallContext) -> None:
        await super().save(task, context)
        (draft := self._folder / "draft").write_bytes(task.SerializeToString())
        draft.replace(self._folder / f"{task.id}.task")
        self._ids[task.id] = None
        if len(self._ids) > KEPT_TASKS:
            del self._ids[oldest := next(iter(self._ids))]
            (self._folder / f"{oldest}.task").unlink()
            await self.delete(oldest, context)

    async def recover(self, reporter: Reporter) -> None:
        """Load the tasks of the last run, and fail those that it left unfinished."""
        for path in sorted(self._folder.glob("*.task"), key=lambda path: path.stat().st_mtime):
            try:
                task = Task.FromString(path.read_bytes())
            except DecodeError:
                continue
            if not has_ended(task):
                task.status.state = TaskState.TASK_STATE_FAILED
                task.status.timestamp.GetCurrentTime()
                task.status.message.CopyFrom(new_text_message("The demo was stopped while this task ran."))
                reporter.report(TaskStatusUpdateEvent(task_id=task.id, context_id=task.context_id, status=task.status))
            await self.save(task, ServerCallContext())


def app_of(card: AgentCard, worker: Worker, store: FolderStore, bearer: str) -> Starlette:
    handler = DefaultRequestHandler(worker, store, card)
    refusal = PlainTextResponse("A bearer token is needed.", 401, {"WWW-Authenticate": "Bearer"})
    return Starlette(
        routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")],
        middleware=[Middleware(AuthenticationMiddleware, backend=Bearer(bearer), on_error=lambda *_: refusal)],
    )
