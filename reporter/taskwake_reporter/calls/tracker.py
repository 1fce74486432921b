"""Follows the calls in flight. The agent's threads only queue what they see, and a thread of ours reads it."""

import functools
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from .. import clock
from ..observer import Observer, Recent
from ..outbox import Outbox
from ..quiet import log
from .call import ABORTED, FAILED, FINISHED, IN_FLIGHT, Call
from .routes import route_of

P = ParamSpec("P")
T = TypeVar("T")

PAUSE = 0.02  # Seconds between readings, while a call is in flight.
PROGRESS = 1_000_000  # Microseconds between the events of a call whose output grows.
LONGEST_WAIT = 2.0  # Seconds
MOST_WAITING = 16 * 1024 * 1024  # Bytes. Beyond this the agent's thread does the reading itself.
MOST_HELD = 1000  # Calls of one execution that has no task yet.
# Errors of httpx, aiohttp and urllib3 which mean that the provider never got the request, or refused it.
NOT_BILLED = frozenset(
    (
        *("ConnectError", "ConnectTimeout", "PoolTimeout", "ProxyError", "UnsupportedProtocol", "LocalProtocolError"),
        *("ClientConnectorError", "ConnectionTimeoutError", "InvalidURL", "ClientResponseError", "HTTPStatusError"),
        *("ConnectTimeoutError", "EmptyPoolError", "ResponseError", "SSLCertVerificationError"),
    )
)


def guarded(function: Callable[P, T]) -> Callable[P, T | None]:
    """Logs only the kind of a fault, since its text may quote a prompt."""

    @functools.wraps(function)
    def guard(*args: P.args, **kwargs: P.kwargs) -> T | None:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            _complain(function.__name__, type(error).__name__)
            return None

    return guard


@functools.cache
def _complain(place: str, fault: str) -> None:
    log.warning("Taskwake could not follow a model call (%s in %s). The call itself is not affected.", fault, place)


class Tap:
    """A call as an HTTP client's hook sees it. Ending takes no lock, so the garbage collector may do it."""

    def __init__(self, tracker: "Tracker", call: Call) -> None:
        self._tracker, self._call = tracker, call
        self._open = True

    @guarded
    def answered(self, status: int, headers: Mapping[str, str], *, decompressed: bool) -> None:
        copied = {name.lower(): value for name, value in headers.items()}
        if decompressed:
            copied.pop("content-encoding", None)
        self._tracker.queue(self._call, Call.answered, status, copied)

    @guarded
    def received(self, chunk: bytes) -> None:
        if self._open and chunk:
            self._tracker.queue(self._call, Call.received, bytes(chunk))
            self._tracker.holding(len(chunk))

    def finished(self) -> None:
        self._end(FINISHED)

    def aborted(self) -> None:
        self._end(ABORTED)

    @guarded
    def unanswered(self, error: BaseException) -> None:
        cause = getattr(error, "reason", None)  # urllib3 wraps it, and an SSL error once more.
        errors = (error, cause, *getattr(cause, "args", ()), *error.args)
        kinds = {kind.__name__ for each in errors for kind in type(each).__mro__}
        self._end(FAILED if kinds & NOT_BILLED else ABORTED)

    @guarded
    def _end(self, how: str) -> None:
        if self._open:
            self._open = False
            self._tracker.queue(self._call, Call.ended, how)


class Tracker:
    def __init__(self, observer: Observer, outbox: Outbox) -> None:
        self._observer, self._outbox = observer, outbox
        self.sees_all = True
        self._closed = False
        self.reset()

    def reset(self) -> None:
        """A forked child has neither its parent's thread nor its calls."""
        self._steps: deque[tuple[int, Callable[..., Any], tuple[Any, ...]]] = deque()
        self._waiting = 0
        self._flying: dict[Call, tuple[int, int | None]] = {}  # When each was last reported, and its output then.
        self._held = Recent()
        self._reading = threading.RLock()
        self._starting = threading.Lock()
        self._wakeup: queue.SimpleQueue[None] = queue.SimpleQueue()

    # On the agent's threads

    @property
    def task_id(self) -> str | None:
        return None if self._closed else self._observer.current_task.get()

    def begin(self, host: str, path: str, body: Callable[[], Any]) -> Tap | None:
        """For each POST. None unless it looks like a model call, made for a task."""
        if not ((task_id := self.task_id) and (route := route_of(path))):
            return None
        if self._starting.acquire(blocking=False):  # Never released: there is one thread.
            threading.Thread(target=self._run, name="taskwake-calls", daemon=True).start()
            self._outbox.start()  # A forked worker flushes at its exit only if this came first.
        request, now = body(), clock.now()
        self.holding(len(request) if isinstance(request, bytes | str) else 0)
        call = Call(str(task_id), route, host, now)
        self._steps.append((now, self._began, (call, request)))
        self._wakeup.put(None)
        return Tap(self, call)

    def queue(self, call: Call, step: Callable[..., None], *details: Any) -> None:
        if not self._closed:
            self._steps.append((clock.now(), self._advance, (call, step, details)))

    def holding(self, size: int) -> None:
        self._waiting += size + 200
        if self._waiting > MOST_WAITING:
            self.flush()

    def task_appeared(self, task_id: str) -> None:
        if self.sees_all:
            self._outbox.put(task_id, "callsSeen", {"taskId": task_id})
        self._later(self._release, task_id)

    def cancel_arrived(self, task_id: str) -> None:
        self._later(self._report_sizes, task_id)

    def flush(self) -> None:
        with self._turn() as ours:
            self._waiting = 0
            for _ in range(len(self._steps) if ours else 0):
                if self._steps:  # A signal handler may have flushed in the middle of this.
                    time, step, details = self._steps.popleft()
                    step(time, *details)

    def close(self) -> None:
        """The process is ending, and its connections with it."""
        with self._turn() as ours:
            if ours:
                self.flush()
                for call in list(self._flying):
                    self._advance(clock.now(), call, Call.ended, (ABORTED,))
            self._closed = True
        self._wakeup.put(None)

    @contextmanager
    def _turn(self) -> Iterator[bool]:
        """The wait has a limit, since a signal handler may have interrupted code that our thread is waiting for."""
        ours = self._reading.acquire(timeout=LONGEST_WAIT)
        try:
            yield ours
        finally:
            if ours:
                self._reading.release()

    def _later(self, step: Callable[[int, str], None], task_id: str) -> None:
        if self._starting.locked() and not self._closed:
            self._steps.append((clock.now(), step, (task_id,)))
            self._wakeup.put(None)

    # On ours

    def _run(self) -> None:
        while not self._closed:
            if not self._flying and not self._steps:
                self._wakeup.get()
            time.sleep(PAUSE)  # Also lets the request go out before we compete for the interpreter.
            while not self._wakeup.empty():
                self._wakeup.get()
            if self._flying:
                self._steps.append((clock.now(), self._report_growth, ()))
            self.flush()

    @guarded
    def _began(self, time: int, call: Call, request: Any) -> None:
        if call.asked(request):
            self._report(time, call)

    @guarded
    def _advance(self, time: int, call: Call, step: Callable[..., None], details: tuple[Any, ...]) -> None:
        if call not in self._flying:
            return
        try:
            step(call, *details)
        finally:
            if step is Call.ended and call.state == IN_FLIGHT:
                call.state = details[0]
            # The first output is reported at once: without it, output would seem to have grown evenly from the start.
            if call.state != IN_FLIGHT or (call.output_size and not self._flying[call][1]):
                self._report(time, call)

    @guarded
    def _report_growth(self, time: int) -> None:
        for call, (reported_at, size) in list(self._flying.items()):
            if time - reported_at >= PROGRESS and call.output_size != size:
                self._report(time, call)

    @guarded
    def _report_sizes(self, time: int, task_id: str) -> None:
        for call in [call for call in self._flying if call.task_id == task_id]:
            self._report(time, call)

    def _report(self, time: int, call: Call) -> None:
        if call.state == IN_FLIGHT:
            self._flying[call] = time, call.output_size
        else:
            self._flying.pop(call, None)
        if not self._observer.may_be_no_task(call.task_id):
            self._outbox.put(call.task_id, "call", call.body(), time=time)
        elif len(held := self._held.get(call.task_id, {})) < MOST_HELD:  # An event would invent the task.
            held[call.id] = time, call.body()
            self._held[call.task_id] = held

    @guarded
    def _release(self, time: int, task_id: str) -> None:
        for then, body in self._held.pop(task_id, {}).values():
            self._outbox.put(task_id, "call", body, time=then)
