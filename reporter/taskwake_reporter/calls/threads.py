"""Carries the current task into threads and forked pools. Only our own variable goes along, not the agent's."""

import functools
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ..observer import Observer

_inherited: list[Observer] = []  # How a pickled job finds the observer in a forked worker.


def _for_task(observer: Observer, task_id: str, work: Callable[..., Any]) -> Callable[..., Any]:
    def run(*args: Any, **kwargs: Any) -> Any:
        with observer.working_on(task_id):
            return work(*args, **kwargs)

    return run


def _in_forked_worker(task_id: str, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if not _inherited:  # It was forked before we started.
        return work(*args, **kwargs)
    return _for_task(_inherited[0], task_id, work)(*args, **kwargs)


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


def carry_into_process_executors(module: ModuleType, observer: Observer) -> None:
    """concurrent.futures.process. A forked worker would otherwise keep the task that it was forked in."""
    _carry_with_each_job(module.ProcessPoolExecutor, "submit", observer)


def carry_into_pools(module: ModuleType, observer: Observer) -> None:
    """multiprocessing.pool's Pool, and so its ThreadPool."""
    for name in ("apply_async", "_map_async", "imap", "imap_unordered"):
        _carry_with_each_job(module.Pool, name, observer)
    create = module.Pool.__init__

    @functools.wraps(create)
    def create_for_no_task(*args: Any, **kwargs: Any) -> None:
        with observer.working_on(None):
            create(*args, **kwargs)

    module.Pool.__init__ = create_for_no_task


def _carry_with_each_job(pool_class: type, name: str, observer: Observer) -> None:
    submit = getattr(pool_class, name)
    _inherited[:] = [observer]

    def bound_to_task(pool: Any, task_id: str, work: Callable[..., Any]) -> Callable[..., Any]:
        kinds = {kind.__name__ for kind in type(pool).__mro__}
        if kinds & {"ThreadPool", "ThreadPoolExecutor"}:
            return _for_task(observer, task_id, work)
        context = getattr(pool, "_mp_context", None) or getattr(pool, "_ctx", None)
        forks = getattr(context, "_name", None) == "fork"  # Other workers inherit nothing, and may not have our code.
        return functools.partial(_in_forked_worker, task_id, work) if forks else work

    @functools.wraps(submit)
    def submit_for_task(pool: Any, /, *args: Any, **kwargs: Any) -> Any:
        task_id = observer.current_task.get()
        if not task_id or type(pool).__name__ == "InterpreterPoolExecutor":  # That one pickles its jobs.
            return submit(pool, *args, **kwargs)
        if args:
            args = (bound_to_task(pool, task_id, args[0]), *args[1:])
        elif "func" in kwargs:
            kwargs["func"] = bound_to_task(pool, task_id, kwargs["func"])
        with observer.working_on(None):  # A thread that the pool starts now will serve other tasks too.
            return submit(pool, *args, **kwargs)

    setattr(pool_class, name, submit_for_task)


POOLS = {
    "concurrent.futures.thread": carry_into_executors,
    "concurrent.futures.process": carry_into_process_executors,
    "multiprocessing.pool": carry_into_pools,
}
