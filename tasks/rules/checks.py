"""The checks that run on every task. Each is one function, with its title and advice. Pages list them in this order."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from tasks.rules.calls import outlives_end
from tasks.rules.effects import OPEN, Entry, label
from tasks.rules.events import WAITING
from tasks.rules.policy import is_decided
from tasks.rules.task import Task
from tasks.rules.units import SECOND, Time


class Surroundings(NamedTuple):
    """What the checks need to know beyond the task itself."""

    cancel_limit: int = 0  # seconds
    running_delegates: int = 0
    effects: Sequence[Entry] = ()
    delegates: int = 0  # running or not
    outliving_delegates: int = 0  # at any depth: never asked to cancel, and began a charge or effect after its end
    stall_limit: int = 0  # seconds
    stalled: bool = False  # it was heard live, and that limit has passed


class Fault(NamedTuple):
    since: Time
    evidence: str
    weight: int = 1  # how much evidence there is; more reopens a check that was acknowledged
    due: Time = 0  # if that lies ahead, it fails then with no further event


Test: TypeAlias = Callable[[Task, Surroundings], Fault | None]


class Check(NamedTuple):
    title: str
    advice: str
    test: Test


class Failed(NamedTuple):
    name: str
    since: Time
    evidence: str
    weight: int = 1
    open: bool = True
    due: Time = 0


CHECKS: dict[str, Check] = {}
DOUBT_CHECKS = ("task_lost", "task_stalled")  # Such a task may not be running, whatever its state says.
SET_ASIDE = "set_aside"
_ALONE = Surroundings()
_CALL_ENDS_WITHIN = 3 * SECOND  # of its task, with the time that the report of an abort takes to arrive


def failed(task: Task, around: Surroundings) -> Iterator[Failed]:
    for name, each in CHECKS.items():
        if fault := each.test(task, around):
            yield Failed(name, fault.since, fault.evidence, fault.weight, due=fault.due)


def may_fail(task: Task) -> bool:
    """False for the many tasks that need no checking. Surroundings matter only with a cancel, effect or decision."""
    return bool(task.outcome or task.effects or task.decisions or next(failed(task, _ALONE), None))


def check(title: str, advice: str) -> Callable[[Test], Test]:
    """Registers a check under its function's name."""

    def register(test: Test) -> Test:
        CHECKS[test.__name__] = Check(title, advice, test)
        return test

    return register


@check(
    "Set aside",
    "What is shown of it may be incomplete or out of date. It is tried again by itself, and at once by the rebuild"
    " command. The server's log has the error.",
)
def set_aside(task: Task, around: Surroundings) -> Fault | None:
    """No rule finds this one: the work that failed on the task records it."""
    return None


@check(
    "Cancel overdue",
    "The task may still be running and spending. Send the request again, or stop the agent by other means.",
)
def cancel_overdue(task: Task, around: Surroundings) -> Fault | None:
    if task.requested_at is None or task.ended_at is not None:
        return None
    evidence = f"No end was reported within the agent's limit of {around.cancel_limit} s."
    due = task.requested_at + around.cancel_limit * SECOND
    return Fault(due, evidence, task.requests, due)


@check(
    "Cancel not honored",
    "The task did not end as canceled. Look at what it did in the window, and at the agent's cancel handler.",
)
def cancel_not_honored(task: Task, around: Surroundings) -> Fault | None:
    if task.ended_at is None or task.outcome != "not_honored":
        return None
    return Fault(task.ended_at, f"A cancel was requested in time; the task ended {task.state}.")


@check(
    "Active after cancel",
    "The agent said “canceled” and went on. Make its cancel handler stop the work before it reports the end.",
)
def active_after_cancel(task: Task, around: Surroundings) -> Fault | None:
    if (end := _canceled_at(task)) is None:
        return None
    if not task.after_end:
        evidence = "A model call was in flight at the end, and nothing says that it has stopped."
        return Fault(end, evidence, due=end + _CALL_ENDS_WITHIN) if outlives_end(task) else None
    names = {
        "charge": "a charge",
        "call": "a model call in flight",
        "artifact": "an artifact update",
        "effect": "a side effect",
    }
    seen = ", ".join(f"{names[kind]} {_seconds(at - end)}" for kind, at in task.after_end.items())
    return Fault(min(task.after_end.values()), f"There was {seen} after the end.", task.events_after_end)


@check(
    "Conflicting end",
    "The first end stands here, but other clients may have seen the second. Ask the agent which is true.",
)
def conflicting_end(task: Task, around: Surroundings) -> Fault | None:
    if task.conflict is None:
        return None
    state, at = task.conflict
    return Fault(at, f"The task ended {task.state}; the agent later said {state}.")


@check(
    "Stream closed, result unknown",
    "A closed stream is no result. Give the agent a URL so that it can be asked, or ask it yourself.",
)
def stream_closed_unresolved(task: Task, around: Surroundings) -> Fault | None:
    if task.stream_closed_at is None or task.state not in ("submitted", "working", "unknown") or task.is_bare_message:
        return None
    evidence = f"A stream closed and no status has come since. The last known state is {task.state}."
    return Fault(task.stream_closed_at, evidence)


@check(
    "Task lost",
    "The agent may have restarted and forgotten it: start the work again if it is still wanted. Or the task is hidden"
    " from the dashboard's credentials, and may still run: give the agent those of the client that started it.",
)
def task_lost(task: Task, around: Surroundings) -> Fault | None:
    if task.lost_at is None or task.doubt != "lost":
        return None
    evidence = f"The agent, when asked, did not know this task. The last known state is {task.state}."
    return Fault(task.lost_at, evidence, task.lost_step)


@check(
    "Task stalled",
    "Give it what it waits for, or cancel it. If such pauses are usual for this agent, raise its stall limit.",
)
def task_stalled(task: Task, around: Surroundings) -> Fault | None:
    if not around.stalled or task.quiet_since is None:
        return None
    what = "waited for input" if task.state in WAITING else "shown no sign of life"
    evidence = f"It has {what} for longer than the agent's limit of {around.stall_limit:,} s."
    return Fault(task.quiet_since, evidence, task.quiet_step)


@check(
    "Delegate still running",
    "A cancel does not reach the tasks that this one started. Cancel them too, unless they are still wanted.",
)
def delegate_still_running(task: Task, around: Surroundings) -> Fault | None:
    if not around.running_delegates or (end := _canceled_at(task)) is None:
        return None
    evidence = f"No end has been reported for {around.running_delegates} of the tasks that it delegated to."
    # Weighed by all of them, or a new one could take the place of an acknowledged one that has ended.
    return Fault(end, evidence, around.delegates)


@check(
    "Delegate outlived the cancel",
    "Look at what the delegates spent and did. Make the agent pass a cancel on, or cancel its delegates with it.",
)
def delegate_outlived_cancel(task: Task, around: Surroundings) -> Fault | None:
    if not (count := around.outliving_delegates) or (end := _canceled_at(task)) is None:
        return None
    evidence = f"{count:,} of its delegates, never asked to cancel, began a charge or a side effect after its end."
    return Fault(end, evidence, count)


@check(
    "Effect in the cancel window",
    "The agent acted after it was asked to stop. Make it look for a cancel before each side effect.",
)
def effect_in_window(task: Task, around: Surroundings) -> Fault | None:
    return _effects(around, "Carried out inside the window", lambda effect: effect.moment == "window")


@check("Effect not undone", "Undo each effect, or accept it with a reason.")
def effect_uncompensated(task: Task, around: Surroundings) -> Fault | None:
    if (end := _canceled_at(task)) is None:
        return None
    left = [effect for effect in around.effects if effect.standing in OPEN]
    return Fault(end, f"Neither undone nor accepted: {_listed(left)}.") if left else None


@check(
    "Effect repeated",
    "One key was carried out twice. Undo the second, and make the agent guard the effect by its key.",
)
def effect_repeated(task: Task, around: Surroundings) -> Fault | None:
    return _effects(around, "Carried out before under the same key", lambda effect: effect.repeated)


@check("Effect without a key", "A retry could repeat it unnoticed. Make the agent give each effect an idempotency key.")
def effect_without_key(task: Task, around: Surroundings) -> Fault | None:
    return _effects(around, "No key", lambda effect: effect.key is None)


@check("No policy", "Choose keep, bill or discard for this task's type, or for this task alone.")
def no_policy(task: Task, around: Surroundings) -> Fault | None:
    if (end := _canceled_at(task)) is None or not task.artifacts or is_decided(task):
        return None
    return Fault(end, f"It left artifacts, and its type “{task.type}” has no policy.")


def _canceled_at(task: Task) -> Time | None:
    return task.ended_at if task.state == "canceled" else None


def _effects(around: Surroundings, lead: str, wrong: Callable[[Entry], bool]) -> Fault | None:
    found = [effect for effect in around.effects if effect.role == "effect" and wrong(effect)]
    return Fault(found[0].at, f"{lead}: {_listed(found)}.", len(found)) if found else None


def _seconds(span: int) -> str:
    return "less than 0.1 s" if span < SECOND // 10 else f"{span / SECOND:,.1f}".removesuffix(".0") + " s"


def _listed(effects: Sequence[Entry], most: int = 3) -> str:
    text = ", ".join(label(e.kind, e.key) for e in effects[:most])
    return text if len(effects) <= most else f"{text} and {len(effects) - most} more"
