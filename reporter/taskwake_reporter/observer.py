"""Decides what to report of the things that happen inside an agent, on any SDK."""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

from . import callers, clock
from .a2a_objects import ENDED, RUNNING, cancel_request, is_in_history, kind_of, message_for, state_of, task_id_of
from .outbox import Outbox
from .quiet import never_raises

REMEMBERED_TASKS = 10_000


class Recent(OrderedDict[Any, Any]):
    """A dict of limited size that drops its oldest entry."""

    def __setitem__(self, key: Any, value: Any) -> None:
        self.pop(key, None)
        super().__setitem__(key, value)
        if len(self) > REMEMBERED_TASKS:
            self.popitem(last=False)


class Listener(Protocol):
    def task_appeared(self, task_id: str) -> None: ...
    def cancel_arrived(self, task_id: str) -> None: ...


class Observer:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self.current_task: ContextVar[str | None] = ContextVar("taskwake_task", default=None)
        self.listeners: list[Listener] = []
        self._unannounced = Recent()  # Executions with no event yet, and whether each began with no task.
        self._held_delegations = Recent()
        self._replied = Recent()  # Executions that were answered with a plain message.
        self.reset()

    def reset(self) -> None:
        self.states = Recent()
        self._owners = Recent()
        self._first_messages = Recent()
        self._started_by = Recent()  # Waits for the task's first event.

    def share(self, other: "Observer") -> None:
        """Take on the other's current task and listeners."""
        self.current_task, self.listeners, self._unannounced = other.current_task, other.listeners, other._unannounced
        self._held_delegations, self._replied = other._held_delegations, other._replied

    @contextmanager
    def working_on(self, task_id: str | None) -> Iterator[None]:
        token = self.current_task.set(task_id)
        try:
            yield
        finally:
            self.current_task.reset(token)

    @never_raises
    def execution_began(self, context: Any) -> None:
        task_id = context.task_id
        self._owners[task_id] = callers.user(context.call_context)
        self._replied.pop(task_id, None)
        self._unannounced[task_id] = context.current_task is None and task_id not in self.states
        if self._unannounced[task_id]:
            self._started_by[task_id] = callers.started_by(context.call_context)
        if context.message is None:
            return
        if context.current_task is not None:
            self._outbox.put(task_id, "message", message_for(task_id, context.message))
        else:  # The agent may yet answer with a plain message, and then there is no task.
            self._first_messages[task_id] = context.message

    @never_raises
    def happened(self, event: Any) -> None:
        if not (kind := kind_of(event)):
            self._answered(self.current_task.get(), event)
            return
        task_id = task_id_of(kind, event)
        self._replied.pop(task_id, None)
        if kind != "artifactUpdate":
            self.states[task_id] = state_of(event)
        self._outbox.put(task_id, kind, event, beside=self._started_by.pop(task_id, None))
        self.announce(task_id)
        message = self._first_messages.pop(task_id, None)
        if message is not None and not is_in_history(message, kind, event):
            self._outbox.put(task_id, "message", message_for(task_id, message))

    def _answered(self, task_id: str | None, message: Any) -> None:
        """Says that there will be no task, so that what the request spent can be told. Its text stays here."""
        self._first_messages.pop(task_id, None)
        if task_id and self.may_be_no_task(task_id) and hasattr(message, "message_id"):
            body = {"taskId": task_id, "messageId": message.message_id, "role": "ROLE_AGENT", "parts": []}
            self._outbox.put(task_id, "message", body, beside=self._started_by.pop(task_id, None))
            self._replied[task_id] = True
            self.announce(task_id)

    @never_raises
    def state_forced(self, task: Any) -> None:
        """The SDK set a state with no event. The task's timestamp and message are stale, its chunks known."""
        state = self.states[task.id] = state_of(task)
        status = {"state": "TASK_STATE_" + state.upper().replace("-", "_")}
        self._outbox.put(task.id, "statusUpdate", {"taskId": task.id, "contextId": task.context_id, "status": status})

    def announce(self, task_id: str) -> None:
        """The agent has answered. Tells the listeners, once for each execution."""
        if self._unannounced.pop(task_id, None) is not None:
            for listener in self.listeners:
                listener.task_appeared(task_id)
            for to, time in self._held_delegations.pop(task_id, ()):
                self.delegated(task_id, to, time)

    def delegated(self, task_id: str, to: str, time: int | None = None) -> None:
        if task_id in self._replied:  # Only a task delegates.
            return
        if self.may_be_no_task(task_id):  # The event would invent one.
            self._held_delegations.setdefault(task_id, []).append((to, clock.now()))
        else:
            self._outbox.put(task_id, "delegated", {"taskId": task_id, "to": {"taskId": to}}, time=time)

    def may_be_no_task(self, task_id: str) -> bool:
        """The agent may yet answer with a plain message."""
        return bool(self._unannounced.get(task_id))

    def has_ended(self, task_id: str) -> bool:
        return self.states.get(task_id) in ENDED

    @never_raises
    def lost_sight_of(self, task_id: str) -> None:
        if self.states.get(task_id) in RUNNING:
            self.states[task_id] = "unknown"
            self._outbox.put(task_id, "streamClosed", {"taskId": task_id})

    @contextmanager
    def canceling(self, params: Any, call_context: Any) -> Iterator[None]:
        """Around the handler's cancel. A wrong id must not invent a task, nor a stranger open a window on one.

        So unless the caller is known to own the task, the request is reported once the handler has found
        it, under the time of its arrival.
        """
        for listener in self.listeners:
            never_raises(listener.cancel_arrived)(params.id)
        arrived, user = clock.now(), callers.user(call_context)
        owed = params.id not in self.states or self._owners.get(params.id) != user
        if not owed:
            self._cancel_arrived(params, user, arrived)
        try:
            with self.working_on(params.id):
                yield
        except Exception as error:
            cause = getattr(error, "error", error)  # 0.3 wraps it in a ServerError.
            owed = owed and type(cause).__name__ != "TaskNotFoundError"
            raise
        finally:
            if owed and params.id:
                self._cancel_arrived(params, user, arrived)

    @never_raises
    def _cancel_arrived(self, params: Any, user: str | None, time: int) -> None:
        body, request_id = cancel_request(params, user)
        self._outbox.put(params.id, "cancelRequest", body, id=request_id, time=time)
