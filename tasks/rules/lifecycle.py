"""Applies state changes and cancel requests to a task."""

from tasks.rules.events import FILE, TERMINAL, CancelRequest, Event, Snapshot, Status
from tasks.rules.task import Estimate, Task
from tasks.rules.trail import Trail
from tasks.rules.units import Time


def set_state(task: Task, status: Status | Snapshot, event: Event, at: Time, trail: Trail) -> None:
    if status.state == "submitted" and task.submitted_at is None:
        task.submitted_at = at
    if task.stream_closed_at is not None:
        task.stream_closed_at = None
        trail.notable = True
    if task.ended_at is not None:
        if status.state in TERMINAL and status.state != task.state and task.conflict is None:
            task.conflict = (status.state, at)
            trail.notable = True
    elif status.state in TERMINAL:
        task.state, task.ended_at = status.state, at
        trail.text |= status.state != "completed" and bool(task.artifacts)  # A cut artifact may be listed again.
        trail.notable = True
        void_window(task)
    elif not _overtaken(task, status, event):
        task.state, task.status_timestamp = status.state, status.timestamp


def _overtaken(task: Task, status: Status | Snapshot, event: Event) -> bool:
    """Pushes and polls arrive out of order, and only their own timestamps can tell."""
    if event.time is not None or event.source == FILE or status.timestamp is None or task.status_timestamp is None:
        return False
    return status.timestamp < task.status_timestamp


def request_cancel(task: Task, request: CancelRequest, at: Time, trail: Trail) -> None:
    if task.requested_at is None and task.late_request_at is None:
        task.requested_by, task.request_reason = request.by, request.reason
    trail.notable = True
    if task.ended_at is not None:
        if task.late_request_at is None:
            task.late_request_at = at
        return
    task.requests += 1
    task.last_requested_at = at
    if task.requested_at is None:
        task.requested_at = at
        _open_window(task, at)


def _open_window(task: Task, at: Time) -> None:
    """The window includes its first moment, so charges already made at this instant are no longer `before`."""
    for ledger in (*task.ledgers.values(), task.unpriced):
        if ledger is not None and ledger.latest == at:
            ledger.window, ledger.uncertain = ledger.latest_moments, ledger.latest_spans
            ledger.window_reported = True


def void_window(task: Task) -> None:
    """An agent that no request reached had none to honor, so its task ran its course as if there had been none."""
    if task.outcome != "not_honored" or not task.never_asked:
        return
    task.late_request_at, task.requested_at, task.last_requested_at = task.requested_at, None, None
    for ledger in filter(None, (*task.ledgers.values(), task.unpriced)):
        ledger.window, ledger.after, ledger.uncertain, ledger.window_reported = 0, 0, 0, False
    if calls := task.calls:
        calls.earlier.window = Estimate()
        for call in (*calls.open.values(), *calls.unreported.values()):
            call.window_size, call.in_window = 0, None


def note_activity(task: Task, kind: str, at: Time, trail: Trail) -> None:
    if task.ended_at is not None and at > task.ended_at:
        task.after_end.setdefault(kind, at)
        task.events_after_end += 1
        trail.notable = True


def is_stopped(task: Task) -> bool:
    return task.untracked_at is not None
