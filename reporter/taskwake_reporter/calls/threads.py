"""Carries the current task into threads. Only our own variable goes along, so the agent's stay as they were."""

import functools
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ..observer import Observer


def _for_task(observer: Observer, task_id: str, work: Callable[..., Any]) -> Callable[..., Any]:
    def run(*args: Any, **kwargs: Any) -> Any:
        with observer.working_on(task_id):
            return work(*args, **kwargs)

    return run


def carry_into_threads(observer: Observer) -> None:
    start = threading.Thread.start

    @functools.wraps(start)
    def start_for_task(thread: Any) -> None:
        if (task_id := observer.current_task.get()) and thread.ident is None:
            run, own = thread.run, "run" in vars(thread)

            def run_once() -> None:
                if own:
                    thread.run = run
                else:  # Or the thread would hold itself, and all that it holds, until the next collection.
                    vars(thread).pop("run", None)
                run()

            thread.run = _for_task(observer, task_id, run_once)
        start(thread)

    threading.Thread.start = start_for_task  # type: ignore[method-assign,assignment]


def carry_into_executors(module: ModuleType, observer: Observer) -> None:
    """concurrent.futures.thread, and so `run_in_executor`."""
    _carry_with_each_job(module.ThreadPoolExecutor, "submit", observer)


def carry_into_pools(module: ModuleType, observer: Observer) -> None:
    """multiprocessing.pool's ThreadPool."""
    for name in ("apply_async", "_map_async", "imap", "imap_unordered"):
        _carry_with_each_job(module.ThreadPool, name, observer)
    create = module.ThreadPool.__init__

    @functools.wraps(create)
    def create_for_no_task(*args: Any, **kwargs: Any) -> None:
        with observer.working_on(None):
            create(*args, **kwargs)

    module.ThreadPool.__init__ = create_for_no_task


def _carry_with_each_job(pool_class: type, name: str, observer: Observer) -> None:
    submit = getattr(pool_class, name)

    @functools.wraps(submit)
    def submit_for_task(pool: Any, /, *args: Any, **kwargs: Any) -> Any:
        task_id = observer.current_task.get()
        if not task_id or type(pool).__name__ == "InterpreterPoolExecutor":  # That one pickles its jobs.
            return submit(pool, *args, **kwargs)
        if args:
            args = (_for_task(observer, task_id, args[0]), *args[1:])
        elif "func" in kwargs:
            kwargs["func"] = _for_task(observer, task_id, kwargs["func"])
        with observer.working_on(None):  # A thread that the pool starts now will serve other tasks too.
            return submit(pool, *args, **kwargs)

    setattr(pool_class, name, submit_for_task)


POOLS = {"concurrent.futures.thread": carry_into_executors, "multiprocessing.pool": carry_into_pools}
