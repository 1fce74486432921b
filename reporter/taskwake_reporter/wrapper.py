"""Reporting without plugins, which SDKs before 1.4 lack.

Methods are replaced on the instances, because a handler hands its executor and store to others as it is built.
"""

from contextlib import nullcontext
from typing import Any

from .a2a_objects import ENDED, kind_of, state_of, task_id_of
from .observer import Observer
from .quiet import never_raises


class ReportingQueue:
    def __init__(self, queue: Any, observer: Observer) -> None:
        self._queue, self._observer = queue, observer

    async def enqueue_event(self, event: Any, *args: Any, **kwargs: Any) -> Any:
        _enqueued(self._observer, event)
        return await self._queue.enqueue_event(event, *args, **kwargs)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """An executor may check its queue with `isinstance`."""
        return self._queue.__class__

    def __getattr__(self, name: str) -> Any:
        return getattr(self._queue, name)


@never_raises
def _enqueued(observer: Observer, event: Any) -> None:
    kind = kind_of(event)
    if not (kind and observer.has_ended(task_id_of(kind, event))):  # The SDK drops what follows the end.
        observer.happened(event)


@never_raises
def _stored(observer: Observer, task: Any) -> None:
    if state_of(task) in ENDED and not observer.has_ended(task.id):
        observer.state_forced(task)


def is_wrapped(handler: Any) -> bool:
    return bool(getattr(handler, "_taskwake_wrapped", False))


def wrap(handler: Any, observer: Observer) -> None:
    if is_wrapped(handler):
        return
    executor, store = handler.agent_executor, handler.task_store
    execute, cancel, save, on_cancel_task = executor.execute, executor.cancel, store.save, handler.on_cancel_task

    async def reporting_execute(context: Any, event_queue: Any, *args: Any, **kwargs: Any) -> Any:
        task_id = getattr(context, "task_id", "")
        with observer.working_on(task_id):
            observer.execution_began(context)
            try:
                return await execute(context, ReportingQueue(event_queue, observer), *args, **kwargs)
            except Exception:
                observer.lost_sight_of(task_id)  # 0.3 leaves such a task "working" for good.
                raise

    async def reporting_cancel(context: Any, event_queue: Any, *args: Any, **kwargs: Any) -> Any:
        return await cancel(context, ReportingQueue(event_queue, observer), *args, **kwargs)

    async def reporting_save(task: Any, *args: Any, **kwargs: Any) -> Any:
        result = await save(task, *args, **kwargs)
        _stored(observer, task)
        return result

    _replace(executor, observer, execute=reporting_execute, cancel=reporting_cancel)
    _replace(store, observer, save=reporting_save)
    handler.on_cancel_task = reporting_cancels(on_cancel_task, observer)
    handler._taskwake_wrapped = True


def reporting_cancels(on_cancel_task: Any, observer: Observer) -> Any:
    async def reporting_on_cancel_task(params: Any, context: Any = None, *args: Any, **kwargs: Any) -> Any:
        with observer.canceling(params, context) if hasattr(params, "id") else nullcontext():
            return await on_cancel_task(params, context, *args, **kwargs)

    return reporting_on_cancel_task


def _replace(part: Any, observer: Observer, **methods: Any) -> None:
    """Once, though handlers share the part; and in its `__dict__`, though it is frozen or a pydantic model."""
    for name, method in methods.items():
        if getattr(vars(part).get(name), "taskwake_observer", None) is not observer:
            method.taskwake_observer = observer
            vars(part)[name] = method
