"""Reports every request handler and client of a2a-sdk, on any version, without being handed them.

A handler is wrapped at its first request, not when it is built. So it may be older than these hooks, and a reporter
that the program gives it by `wrap()` or as a plugin comes first.
"""

import contextlib
import re
from types import ModuleType
from typing import Any, NamedTuple

import wrapt

from . import delegations, wrapper
from .hooks import Hooks
from .observer import Observer
from .outbox import Outbox

KNOWN_VERSIONS = re.compile(r"0\.3\.|1\.")
HANDLER_MODULES = (
    "a2a.server.request_handlers.default_request_handler",
    "a2a.server.request_handlers.default_request_handler_v2",
)
HANDLERS = ("DefaultRequestHandler", "LegacyRequestHandler", "DefaultRequestHandlerV2")


class Watcher(NamedTuple):
    observer: Observer
    outbox: Outbox
    hooks: Hooks


_watchers: list[Watcher] = []  # The automatic reporter, and then the program's own. The last takes new handlers.


def watch(observer: Observer, outbox: Outbox, hooks: Hooks) -> None:
    if version := hooks.find("a2a-sdk").get("a2a-sdk"):
        hooks.sees("tasks", "cancels", "delegations")
        if not KNOWN_VERSIONS.match(version):
            hooks.blind(f"May miss tasks: a2a-sdk {version} is not a version that it knows. Use 0.3 or 1.x.")
    _watchers.insert(0 if hooks.automatic else len(_watchers), Watcher(observer, outbox, hooks))
    if len(_watchers) > 1:
        return
    for module in HANDLER_MODULES:
        hooks.when_imported(module, _patch_handlers, "a2a-sdk's tasks", loses=["tasks", "cancels"])
    for module in delegations.TRANSPORT_MODULES:
        hooks.when_imported(module, lambda m: delegations.patch(m, working), "delegations", loses=["delegations"])


def working() -> tuple[Observer, str] | None:
    for observer, outbox, _ in reversed(_watchers):
        if not outbox.closed and (task_id := observer.current_task.get()):
            return observer, task_id
    return None


def _patch_handlers(module: ModuleType) -> None:
    classes = {cls for name in HANDLERS if (cls := vars(module).get(name)) and cls.__module__ == module.__name__}
    if not classes:
        raise LookupError(f"{module.__name__} has no request handler")
    for cls in classes:
        wrapt.wrap_function_wrapper(cls, "__init__", _built)
        wrapt.wrap_function_wrapper(cls, "on_message_send", _asked)
        wrapt.wrap_function_wrapper(cls, "on_message_send_stream", _asked)
        wrapt.wrap_function_wrapper(cls, "on_cancel_task", _asked_to_cancel)


def _built(wrapped: Any, handler: Any, args: Any, kwargs: Any) -> Any:
    for watcher in _watchers:
        watcher.hooks.serving()
    with contextlib.suppress(AttributeError):
        handler._taskwake_watcher = latest()
    return wrapped(*args, **kwargs)


def latest() -> Watcher:
    return next((watcher for watcher in reversed(_watchers) if not watcher.outbox.closed), _watchers[0])


def _asked(wrapped: Any, handler: Any, args: Any, kwargs: Any) -> Any:
    _adopt(handler)
    return wrapped(*args, **kwargs)


async def _asked_to_cancel(wrapped: Any, handler: Any, args: Any, kwargs: Any) -> Any:
    if observer := _adopt(handler):  # This request is already past the method that was just wrapped.
        return await wrapper.reporting_cancels(wrapped, observer)(*args, **kwargs)
    return await wrapped(*args, **kwargs)


def _adopt(handler: Any) -> Observer | None:
    """The observer that reports this handler from now on, unless one does already."""
    observer, outbox, hooks = getattr(handler, "_taskwake_watcher", None) or latest()
    with hooks.guarded(f"the tasks of {type(handler).__name__}"):
        if outbox.closed or vars(handler).get("_taskwake_met"):
            return None
        handler._taskwake_met = True
        if not wrapper.is_wrapped(handler) and not _has_reporter(getattr(handler, "plugins", None)):
            wrapper.wrap(handler, observer)
            return observer
    return None


def _has_reporter(plugin: Any) -> bool:
    return getattr(plugin, "name", None) == "taskwake" or any(map(_has_reporter, getattr(plugin, "plugins", ())))
