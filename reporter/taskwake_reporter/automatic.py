"""The one reporter that needs no change to the agent's code."""

import os
import sys
import threading
from types import ModuleType
from typing import Any

import websockets.version
import wrapt

from . import calls, fasta2a, process, sdk
from .dashboard import Dashboard
from .hooks import Hooks, say
from .reporter import Reporter

# Tells the processes below this one that the start line was written: "all" of it, or that "nothing" serves tasks here.
SAID = "TASKWAKE_RUN_SAID"
SERVERS = ("a2a-sdk", "fasta2a")
FRAMEWORKS = ("google-adk", "langgraph", "strands-agents", "pydantic-ai-slim")

_made: list[tuple[dict[str, Any], Reporter]] = []
_lock = threading.RLock()


def instrument(url: str | None = None, token: str | None = None, **options: Any) -> Reporter:
    """Report this process's tasks, cancels, delegations and model calls, as `taskwake-run` does.

    It takes the arguments of `Reporter`. Calling it again, or under `taskwake-run`, reports nothing twice.
    """
    options |= {name: value for name, value in (("url", url), ("token", token)) if value}
    with _lock:
        if not _made:
            return _start(options, connect=True)
        if known := [reporter for given, reporter in _made if given == options or not options]:
            return known[-1]
        # The launcher was here first. Arguments such as `state_dir` and `peers` must count all the same.
        reporter = Reporter(**options)
        _made.append((options, reporter))
        reporter.install()
        return reporter


def launched() -> None:
    """What `taskwake-run` does in a process. It may be a supervisor that is about to fork, so it does not connect."""
    if problem := _problem():
        if SAID not in os.environ:
            say(f"Taskwake reports nothing: {problem}. The agent runs as usual.")
            os.environ[SAID] = "nothing"
        return
    with _lock:
        if not _made:
            _start({}, connect=False)


def _problem() -> str | None:
    if missing := [name for name in ("TASKWAKE_URL", "TASKWAKE_TOKEN") if not os.environ.get(name, "").strip()]:
        return f"{' and '.join(missing)} must be set"
    if problem := Dashboard.given().problem:
        return f"{problem}. Check TASKWAKE_URL and TASKWAKE_TOKEN"
    if int(websockets.version.tag.split(".")[0]) < 15:  # The agent's environment need not be ours.
        return f"it needs websockets 15 or later, and {sys.executable} has {websockets.version.tag}"
    return None


def _start(options: dict[str, Any], connect: bool) -> Reporter:
    reporter = Reporter(**options)
    reporter._become_automatic()
    _made.append((options, reporter))
    observer, outbox, hooks = reporter._observer, reporter._outbox, reporter._hooks
    serves = bool(hooks.find(*SERVERS))
    hooks.find(*FRAMEWORKS)
    if not serves:
        hooks.blind(
            f"Cannot see tasks: neither a2a-sdk nor fasta2a is installed for {sys.executable}. "
            "Run the agent with the Python that has its packages."
        )
    with hooks.guarded("a2a-sdk's tasks"):
        sdk.watch(observer, outbox, hooks)
    with hooks.guarded("fasta2a's tasks"):
        fasta2a.watch(hooks)
    with hooks.guarded("model calls", loses=["calls"]):
        calls.watch(observer, outbox, hooks)
    hooks.when_imported("uvicorn.server", _flush_when_uvicorn_ends, "the last events before an exit")
    if _announce(hooks, serves) and (connect or not serves):
        hooks.serving()
    return reporter


def _announce(hooks: Hooks, serves: bool) -> bool:
    """A wrapper such as `poetry run` has no agent in its own environment, so the process below it speaks too."""
    line, said = hooks.start_line(), os.environ.get(SAID)
    if said == "all" or (said and not serves):
        return False
    os.environ[SAID] = "all" if serves else "nothing"
    say(line)
    return True


def _flush_when_uvicorn_ends(module: ModuleType) -> None:
    """uvicorn ends by raising SIGTERM again, and a gunicorn worker has dropped our handler by then."""

    def serve(wrapped: Any, server: Any, args: Any, kwargs: Any) -> Any:
        process.catch_sigterm()
        return wrapped(*args, **kwargs)

    wrapt.wrap_function_wrapper(module, "Server.serve", serve)
