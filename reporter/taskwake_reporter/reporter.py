"""The reporter's public API."""

import asyncio
import hashlib
import inspect
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar
from urllib.parse import quote

from platformdirs import user_state_path

from . import process, safety, wrapper
from .dashboard import Dashboard
from .effects import Guard
from .hooks import Hooks
from .observer import Observer
from .outbox import Outbox
from .quiet import log, never_raises

if TYPE_CHECKING:
    from .plugin import ReporterPlugins

T = TypeVar("T")

ANOTHER_AGENT = (
    "Cannot see the model calls of tasks that the program's own Reporter reports for another token or agent. "
    "Give both the same token, and each agent a process of its own."
)


class Reporter:
    """Reports one agent to Taskwake. Reporting works from any thread, does not block and does not raise.

    Calls made by an executor, its asyncio tasks or `asyncio.to_thread` find their task. Elsewhere pass `task_id`.
    """

    _automatic: ClassVar["Reporter | None"] = None

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        agent: str | None = None,
        ask_token: str | None = None,
        peers: Mapping[str, str] | Iterable[str] = (),
        spool: bool = False,
        state_dir: str | os.PathLike[str] | None = None,
        max_bytes: int = 64 * 1024 * 1024,
    ) -> None:
        dashboard = self._dashboard = Dashboard.given(url, token)
        if dashboard.problem:
            log.warning("Taskwake gets no events: %s. Set TASKWAKE_URL and TASKWAKE_TOKEN.", dashboard.problem)
        folder = Path(state_dir or os.environ.get("TASKWAKE_REPORTER_DIR") or user_state_path("taskwake-reporter"))
        name = quote(agent, safe="") if agent else hashlib.sha256(dashboard.token.encode()).hexdigest()[:16]
        peers = [peers] if isinstance(peers, str) else peers
        self.agent = agent
        self._peers = dict(peers) if isinstance(peers, Mapping) else {peer: peer for peer in peers}
        self._asked = Dashboard.given(dashboard.url, ask_token, "TASKWAKE_ASK_TOKEN")
        self._outbox = Outbox(dashboard, agent, max_bytes, folder / f"{name}.spool.sqlite3" if spool else None)
        self._observer = Observer(self._outbox)
        self._guard = Guard(folder / f"{name}.effects.sqlite3", self._outbox)
        self._uninstall: Callable[[], None] = lambda: None
        self._hooks = Hooks(self._outbox)
        self._follow_automatic()
        process.join(self)
        if spool:
            self._outbox.start()

    def install(self) -> None:
        """Report every handler and client that is built from now on."""
        try:
            from . import installation  # It needs a2a-sdk 1.4, which is optional.
        except ImportError:
            self._install_without_plugins()
            return
        ours = self.plugins()
        installation.install(ours)
        self._uninstall = lambda: installation.uninstall(ours)

    def _install_without_plugins(self) -> None:
        from . import sdk

        sdk.watch(self._observer, self._outbox, self._hooks)
        if "a2a-sdk" not in self._hooks.found:
            log.warning("Taskwake's install() needs a2a-sdk. For other agents, use taskwake-run or instrument().")
        elif self._peers:
            log.warning("Taskwake reports nothing for `peers` before a2a-sdk 1.4.")
        self._begin()

    def _begin(self, *sights: str) -> None:
        self._hooks.find("a2a-sdk")
        self._hooks.sees(*sights)
        automatic = Reporter._automatic
        if automatic and automatic._observer.current_task is not self._observer.current_task:
            automatic._hooks.blind(ANOTHER_AGENT)
        self._outbox.start()  # A wrong URL or token is then logged at start-up, not at the first task.

    def plugins(self) -> "ReporterPlugins":
        """For one handler alone: `DefaultRequestHandler(..., plugins=reporter.plugins())`."""
        try:
            from .client import CallerPlugin  # These need a2a-sdk 1.4, which is optional.
            from .plugin import AgentPlugin, ReporterPlugins
        except ImportError as error:
            raise ImportError("Plugins need a2a-sdk 1.4 or later. Before that, use reporter.wrap(handler).") from error
        self._begin("tasks", "cancels", "delegations")
        caller = CallerPlugin(self._outbox, self._observer, self._peers, self.agent)
        return ReporterPlugins(AgentPlugin(self._observer), caller)

    def wrap(self, handler: T) -> T:
        """Report a `DefaultRequestHandler` of an SDK before 1.4, and return it."""
        wrapper.wrap(handler, self._observer)
        self._begin("tasks", "cancels")
        return handler

    @property
    def task_id(self) -> str | None:
        """The task that the calling code works for, if that is known."""
        return self._observer.current_task.get()

    def task(self, task_id: str | None) -> AbstractContextManager[None]:
        """Make a task current for a `with` block, as in a worker thread."""
        return self._observer.working_on(task_id)

    @never_raises
    def spend(
        self,
        amount: Decimal | str | float | None = None,
        *,
        currency: str | None = None,
        model: str | None = None,
        provider: str | None = None,
        host: str | None = None,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cache_read_tokens: int | None = None,
        cache_write_tokens: int | None = None,
        counter: str | None = None,
        since: datetime | float | None = None,
        task_id: str | None = None,
    ) -> None:
        """An increment; or, with `counter`, that counter's running total. `since` is when the paid call began."""
        tokens = _given(
            input=input_tokens, output=output_tokens, cacheRead=cache_read_tokens, cacheWrite=cache_write_tokens
        )
        body = _given(
            amount=None if amount is None else str(amount),
            currency=currency,
            model=model,
            provider=provider,
            host=host,
            tokens=tokens or None,
            counter=counter,
            since=since.astimezone().isoformat() if isinstance(since, datetime) else since,
        )
        self._put("spend", body, task_id)

    @never_raises
    def consumed(
        self,
        from_task: str,
        artifact_id: str | None = None,
        *,
        agent: str | None = None,
        resumes: bool = False,
        task_id: str | None = None,
    ) -> None:
        """This task used an artifact of another, or resumes that task, or both."""
        source = _given(agent=agent, taskId=from_task, artifactId=artifact_id)
        self._put("consumed", {"from": source, "resumes": True} if resumes else {"from": source}, task_id)

    @never_raises
    def delegated(self, to_task: str, *, agent: str | None = None, task_id: str | None = None) -> None:
        """This task handed work to another. Calls through an a2a-sdk client report that by themselves."""
        self._put("delegated", {"to": _given(agent=agent, taskId=to_task)}, task_id)

    @never_raises
    def report(self, event: Any) -> None:
        """A task, status update or artifact update that did not pass through the request handler."""
        self._observer.happened(event)

    def effect(
        self,
        kind: str,
        action: Callable[[], T] | None = None,
        *,
        key: str | None = None,
        description: str | None = None,
        compensates: str | None = None,
        task_id: str | None = None,
    ) -> T | None:
        """Report a side effect. Given an `action`, run it first, unless its `key` has been carried out.

        A repeat returns the first result, if that was JSON. Raises `EffectInDoubt` if the first never finished.
        """
        body = self._effect(kind, key, description, compensates, task_id)
        if action is None:
            never_raises(self._put)("effect", body, task_id)
            return None
        attempt = self._guard.begin(body)
        if not attempt.done:
            with self._guard.running(attempt):
                attempt.result = action()
                if inspect.iscoroutine(attempt.result):
                    attempt.result.close()
                    raise TypeError("This action is asynchronous: use `await reporter.effect_async(...)`.")
        result: T | None = attempt.result
        return result

    async def effect_async(
        self,
        kind: str,
        action: Callable[[], Awaitable[T]],
        *,
        key: str | None = None,
        description: str | None = None,
        compensates: str | None = None,
        task_id: str | None = None,
    ) -> T | None:
        """`effect` for an action that is awaited."""
        # Not in a thread: a cancel between the claim and the action would leave in doubt what never began.
        attempt = self._guard.begin(self._effect(kind, key, description, compensates, task_id))
        if not attempt.done:
            with self._guard.running(attempt):
                attempt.result = await action()
        result: T | None = attempt.result
        return result

    def forget_effect(self, key: str) -> None:
        """Let a key be carried out again, once you know that its effect did not happen."""
        self._guard.forget(key)

    def is_safe(
        self, from_task: str, artifact_id: str | None = None, *, agent: str | None = None, timeout: float = 5.0
    ) -> safety.Safety:
        """Ask whether a task's output is safe to build on. Waits for the answer; with none it is "not known"."""
        query = _given(agent=agent or self.agent, taskId=from_task, artifactId=artifact_id)
        return safety.ask(self._asked, query, timeout)

    async def is_safe_async(
        self, from_task: str, artifact_id: str | None = None, *, agent: str | None = None, timeout: float = 5.0
    ) -> safety.Safety:
        return await asyncio.to_thread(self.is_safe, from_task, artifact_id, agent=agent, timeout=timeout)

    @property
    def dropped(self) -> int:
        """How many events were given up."""
        return self._outbox.backlog.dropped

    def flush(self, timeout: float = 5.0) -> bool:
        """Wait until the dashboard has answered for every event so far. False if it has not in time."""
        return self._outbox.flush(timeout)

    @never_raises
    def close(self, timeout: float = 5.0) -> None:
        """Say which tasks are left unfinished, flush and stop. This happens by itself when the process ends."""
        process.leave(self)
        self._uninstall()
        for task_id in list(self._observer.states):
            self._observer.lost_sight_of(task_id)
        self._outbox.close(timeout)

    def _become_automatic(self) -> None:
        Reporter._automatic = self
        self._hooks.automatic = self._outbox.quick_exit = True
        for other in process.members():
            if isinstance(other, Reporter) and other is not self:
                other._follow_automatic()

    def _follow_automatic(self) -> None:
        """Two reporters of one agent share its current task, whichever of them reports the handler."""
        automatic = Reporter._automatic
        if not (automatic and automatic._dashboard.is_same(self._dashboard)):
            return
        if self.agent and automatic._outbox.agent not in (None, self.agent):
            return
        automatic._outbox.agent = automatic._outbox.agent or self.agent  # The token may cover several agents.
        automatic._hooks.greet()
        self._hooks.fall_silent()
        self._observer.share(automatic._observer)

    def _forked(self) -> None:
        self._outbox.reset()
        self._observer.reset()

    def _put(self, kind: str, body: dict[str, Any], task_id: str | None) -> None:
        if not (task_id := task_id or self.task_id):
            raise LookupError("no task is current here; pass task_id=")
        body["taskId"] = task_id = str(task_id)
        self._outbox.put(task_id, kind, body)

    def _effect(
        self, kind: str, key: str | None, description: str | None, compensates: str | None, task_id: str | None
    ) -> dict[str, Any]:
        task_id = task_id or self.task_id
        fields = _given(taskId=task_id, kind=kind, key=key, description=description, compensates=compensates)
        return {name: str(value) for name, value in fields.items() if value != ""}


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
