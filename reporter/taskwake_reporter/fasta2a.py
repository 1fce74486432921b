"""Reports the tasks of fasta2a, which serves Pydantic AI and has no a2a-sdk.

A task's states and results pass through its storage, and its chunks through the broker's event bus. Both are classes
of the program's choosing, so their methods are replaced on the instances. fasta2a stamps local time with no zone:
its timestamps are left out, and each event has our own time.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

import wrapt

from . import delegations, sdk
from .a2a_objects import ENDED
from .hooks import Hooks
from .observer import Observer, Recent
from .outbox import Outbox
from .quiet import never_raises

TASK_NOT_FOUND = -32001
_WHAT, _LOSES = "fasta2a's tasks", ["tasks", "cancels"]


def watch(hooks: Hooks) -> None:
    if hooks.find("fasta2a"):
        hooks.sees("tasks", "cancels", "delegations")
    hooks.when_imported("fasta2a.task_manager", _patch_manager, _WHAT, _LOSES)
    hooks.when_imported("fasta2a.worker", _patch_worker, _WHAT, _LOSES)
    hooks.when_imported("fasta2a.client", _patch_client, "fasta2a's delegations", ["delegations"])


class Tasks:
    """What is reported of the tasks in one storage."""

    def __init__(self, observer: Observer, outbox: Outbox) -> None:
        self.observer, self._outbox = observer, outbox
        self._artifacts = Recent()  # By task and id: "streaming", "streamed" or "stored".

    @never_raises
    def submitted(self, task: Any, *_: Any, **__: Any) -> None:
        self.observer.states[task["id"]] = state = task["status"]["state"]
        history = [_json("Message", message) for message in task.get("history", ())]
        body = {"id": task["id"], "contextId": task["context_id"], "status": {"state": state}, "history": history}
        self._outbox.put(task["id"], "task", body)

    @never_raises
    def updated(
        self, task: Any, task_id: str, state: str, new_artifacts: Any = None, new_messages: Any = None, **_: Any
    ) -> None:
        about = {"taskId": task_id, "contextId": task["context_id"]}
        if state not in ENDED:  # Output comes after a start, before an end.
            self._status(about, state)
        for artifact in new_artifacts or ():
            key = task_id, artifact["artifact_id"]
            if (known := self._artifacts.get(key)) != "streamed":
                self._artifacts[key] = "stored"
                self._artifact(about, artifact, append=known == "stored", last=state == "completed")
        for message in new_messages or ():
            self._outbox.put(task_id, "message", _json("Message", message) | about)
        self._status(about, state)

    @never_raises
    def published(self, _: None, task_id: str, event: Any) -> None:
        update = event.get("artifact_update") or event.get("status_update")
        if not update or self.observer.has_ended(task_id):  # Then it only repeats what was stored.
            return
        about = {"taskId": task_id, "contextId": update["context_id"]}
        if "status" in update:
            self._status(about, update["status"]["state"], update["status"].get("message"))
            return
        key, last = (task_id, update["artifact"]["artifact_id"]), update.get("last_chunk", False)
        # Even the first chunk says `append`, which would pass for an artifact whose beginning was missed.
        append = update.get("append", False) and key in self._artifacts
        self._artifacts[key] = "streamed" if last else "streaming"
        self._artifact(about, update["artifact"], append, last)

    @never_raises
    def began(self, task_id: str) -> None:
        for listener in self.observer.listeners:
            listener.task_appeared(task_id)

    def _status(self, about: dict[str, str], state: str, message: Any = None) -> None:
        task_id = about["taskId"]
        if message or self.observer.states.get(task_id) != state:
            self.observer.states[task_id] = state
            status = {"state": state} | ({"message": _json("Message", message)} if message else {})
            self._outbox.put(task_id, "statusUpdate", about | {"status": status})

    def _artifact(self, about: dict[str, str], artifact: Any, append: bool, last: bool) -> None:
        update = {"artifact": _json("Artifact", artifact), "append": append, "lastChunk": last}
        self._outbox.put(about["taskId"], "artifactUpdate", about | update)


@cache
def _adapter(kind: str) -> Any:
    return sys.modules["pydantic"].TypeAdapter(getattr(sys.modules["fasta2a.schema"], kind))


def _json(kind: str, value: Any) -> dict[str, Any]:
    """As fasta2a itself would send it."""
    return dict(_adapter(kind).dump_python(value, mode="json", by_alias=True, warnings=False))


def _adopt(owner: Any) -> Tasks | None:
    """A task manager and a worker each have the storage and the broker, and may be in different processes."""
    observer, outbox, hooks = sdk.latest()
    with hooks.guarded(_WHAT, _LOSES):
        hooks.serving()
        if (tasks := vars(owner.storage).get("_taskwake_tasks")) is None:
            tasks = vars(owner.storage)["_taskwake_tasks"] = Tasks(observer, outbox)
            _after(owner.storage, "submit_task", tasks.submitted)
            _after(owner.storage, "update_task", tasks.updated)
        if (bus := getattr(owner.broker, "event_bus", None)) and "emit" not in vars(bus):
            _after(bus, "emit", tasks.published)
        return tasks
    return None


def _after(instance: Any, name: str, report: Callable[..., None]) -> None:
    method = getattr(instance, name)

    async def reporting(*args: Any, **kwargs: Any) -> Any:
        result = await method(*args, **kwargs)
        report(result, *args, **kwargs)
        return result

    vars(instance)[name] = reporting


def _patch_manager(module: ModuleType) -> None:
    wrapt.wrap_function_wrapper(module, "TaskManager.__aenter__", _entered)
    wrapt.wrap_function_wrapper(module, "TaskManager.cancel_task", _asked_to_cancel)


def _entered(wrapped: Any, manager: Any, args: Any, kwargs: Any) -> Any:
    _adopt(manager)
    return wrapped(*args, **kwargs)


@dataclass
class CancelParams:
    """As much of a2a-sdk's parameters as the observer reads."""

    id: str
    metadata: dict[str, Any]

    def model_dump(self, **_: Any) -> dict[str, Any]:
        return vars(self)


class TaskNotFoundError(Exception):
    """Tells the observer what fasta2a says in its answer."""


async def _asked_to_cancel(wrapped: Any, manager: Any, args: Any, kwargs: Any) -> Any:
    params = None
    if tasks := _adopt(manager):
        with suppress(Exception):
            given = (args[0] if args else kwargs["request"])["params"]
            params = CancelParams(given["id"], given.get("metadata") or {})
    if not (tasks and params):
        return await wrapped(*args, **kwargs)
    with suppress(TaskNotFoundError), tasks.observer.canceling(params, None):
        answer = await wrapped(*args, **kwargs)
        if isinstance(answer, dict) and (answer.get("error") or {}).get("code") == TASK_NOT_FOUND:
            raise TaskNotFoundError
    return answer


def _patch_worker(module: ModuleType) -> None:
    wrapt.wrap_function_wrapper(module, "Worker.run", _worker_starts)


def _worker_starts(wrapped: Any, worker: Any, args: Any, kwargs: Any) -> Any:
    if tasks := _adopt(worker):
        with sdk.latest().hooks.guarded("the model calls of fasta2a's worker"):
            if "run_task" not in vars(worker):
                _follow(worker, tasks)
    return wrapped(*args, **kwargs)


def _follow(worker: Any, tasks: Tasks) -> None:
    run_task, cancel_task, observer = worker.run_task, worker.cancel_task, tasks.observer

    async def running(params: Any) -> Any:
        with observer.working_on(params["id"]):
            tasks.began(params["id"])
            return await run_task(params)

    async def canceling(params: Any) -> Any:
        with observer.working_on(params["id"]):
            return await cancel_task(params)

    vars(worker).update(run_task=running, cancel_task=canceling)


class Delegation(delegations.Delegation):
    def sending(self, args: Any, kwargs: Any) -> None:
        """fasta2a starts a new task for every message, even one that names a task."""

    @never_raises
    def received(self, event: Any) -> None:
        if not self._settled and (task := event.get("result", {}).get("task")):
            self._report(task["id"])


def _patch_client(module: ModuleType) -> None:
    delegations.patch_class(module.A2AClient, "stream_message", Delegation, sdk.working)
