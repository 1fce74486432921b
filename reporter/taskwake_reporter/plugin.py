"""The hooks of a2a-sdk 1.4 on the serving side."""

from collections.abc import Awaitable, Callable
from typing import Any

from a2a import plugins
from a2a.server.agent_execution import RequestContext
from a2a.types import Message, Task

from .observer import Observer


class AgentPlugin(plugins.ServerPlugin, plugins.ExecutionPlugin, plugins.TaskObserverPlugin):
    name = "taskwake"

    def __init__(self, observer: Observer) -> None:
        self._observer = observer

    async def wrap_server_call(self, request: plugins.ServerRequest, call: Callable[[], Awaitable[Any]]) -> Any:
        if request.method != "cancel_task":
            return await call()
        with self._observer.canceling(request.payload, request.context):
            return await call()

    async def before_execution(self, request_context: RequestContext) -> None:
        # Each execution is an asyncio task of its own, so this needs no undoing.
        self._observer.current_task.set(request_context.task_id)
        self._observer.execution_began(request_context)

    async def on_execution_event(self, request_context: RequestContext, event: Any) -> None:
        if isinstance(event, Message):  # The one kind of event that is never stored.
            self._observer.happened(event)

    async def on_task_event(self, info: plugins.TaskEventInfo) -> None:
        if info.event is not None and not isinstance(info.event, Task):
            self._observer.happened(info.event)
        elif info.from_state is None:
            self._observer.happened(info.task)
        elif info.from_state != info.to_state:
            self._observer.state_forced(info.task)


class ReporterPlugins(plugins.SequentialPluginManager):
    """One reporter's plugins."""

    name = "taskwake"
