"""Reporting on SDKs before 1.4, which have no plugins.

Methods are replaced on the instances, because a handler hands its executor and store to others as it is built.
"""

from typing import Any

from .a2a_objects import ENDED, kind_of, state_of, task_id_of
from .observer import Observer
from .quiet import never_raises


class ReportingQueue:
    def __init__(self, queue: Any, observer: Observer) -> None:
        self._queue, self._observer = queue, observer

    async def enqueue_event(self, event: Any) -> None:
        _enqueued(self._observer, event)
        await self._queue.enqueue_event(event)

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


def wrap(handler: Any, observer: Observer) -> None:
    if getattr(handler, "_taskwake_wrapped", False):
        return
    executor, store = handler.agent_executor, handler.task_store
    execute, cancel, save, on_cancel_task = executor.execute, executor.cancel, store.save, handler.on_cancel_task

    async def reporting_execute(context: Any, event_queue: Any) -> None:
        with observer.working_on(context.task_id):
            observer.execution_began(context)
            try:
                await execute(context, ReportingQueue(event_queue, observer))
            except Exception:
                observer.lost_sight_of(context.task_id)  # 0.3 leaves such a task "working" for good.
                raise

    async def reporting_cancel(context: Any, event_queue: Any) -> None:
        await cancel(context, ReportingQueue(event_queue, observer))

    async def reporting_save(task: Any, *args: Any, **kwargs: Any) -> Any:
        result = await save(task, *args, **kwargs)
        _stored(observer, task)
        return result

    async def reporting_on_cancel_task(params: Any, context: Any = None) -> Any:
        with observer.canceling(params, context):
            return await on_cancel_task(params, context)

    executor.execute, executor.cancel = reporting_execute, reporting_cancel
    store.save, handler.on_cancel_task = reporting_save, reporting_on_cancel_task
    handler._taskwake_wrapped = True
