"""Reports each task that an a2a-sdk client starts while it works for another. It only reads what passes.

The hooks are on the transports, which every client of every version uses, the deprecated A2AClient too.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from types import ModuleType
from typing import Any

import wrapt

from .a2a_objects import kind_of, task_id_of
from .observer import Observer
from .quiet import never_raises

TRANSPORT_MODULES = (
    *(f"a2a.client.transports.{name}" for name in ("jsonrpc", "rest", "grpc")),
    *(f"a2a.compat.v0_3.{name}_transport" for name in ("jsonrpc", "rest", "grpc")),
)

Working = Callable[[], tuple[Observer, str] | None]


class Delegation:
    def __init__(self, observer: Observer, task_id: str) -> None:
        self._observer, self._task_id = observer, task_id
        self._settled = False

    @never_raises
    def sending(self, args: Any, kwargs: Any) -> None:
        state = getattr(kwargs.get("context"), "state", {})
        if any(str(key).startswith("taskwake.call.") and call.on_behalf_of for key, call in state.items()):
            self._settled = True  # The plugin of the program's own reporter has this call.
        elif to := (args[0] if args else kwargs["request"]).message.task_id:  # A follow-up names its task.
            self._report(to)

    @never_raises
    def received(self, event: Any) -> None:
        if self._settled:
            return
        self._settled = True  # The first answer names the task, or is a plain message and there is none.
        if hasattr(event, "WhichOneof"):
            event = getattr(event, event.WhichOneof("payload"))
        if kind := kind_of(event):
            self._report(task_id_of(kind, event))

    def _report(self, to: str) -> None:
        if to and to != self._task_id:
            self._settled = True
            self._observer.delegated(self._task_id, to)


def patch(module: ModuleType, working: Working) -> None:
    own = [cls for cls in vars(module).values() if isinstance(cls, type) and cls.__module__ == module.__name__]
    if not (transports := [cls for cls in own if "send_message" in vars(cls)]):
        raise LookupError(f"{module.__name__} has no transport")
    for cls in transports:
        patch_class(cls, "send_message_streaming", Delegation, working)


def patch_class(cls: type, streaming: str, kind: type[Delegation], working: Working) -> None:
    """`streaming` names the method that streams what `send_message` answers at once."""

    def watched_by(follow: Callable[..., Any]) -> Callable[..., Any]:
        def send(wrapped: Any, transport: Any, args: Any, kwargs: Any) -> Any:
            if not (current := working()):
                return wrapped(*args, **kwargs)
            return follow(kind(*current), wrapped, args, kwargs)

        return send

    wrapt.wrap_function_wrapper(cls, "send_message", watched_by(_answer))
    wrapt.wrap_function_wrapper(cls, streaming, watched_by(_stream))


async def _answer(delegation: Delegation, send: Any, args: Any, kwargs: Any) -> Any:
    delegation.sending(args, kwargs)
    answer = await send(*args, **kwargs)
    delegation.received(answer)
    return answer


async def _stream(delegation: Delegation, send: Any, args: Any, kwargs: Any) -> AsyncIterator[Any]:
    delegation.sending(args, kwargs)
    async with aclosing(send(*args, **kwargs)) as events:
        async for event in events:
            delegation.received(event)
            yield event
