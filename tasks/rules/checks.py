"""The checks that run on every task. Each names its evidence and what to do next."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tasks.rules.effects import OPEN, Entry, label
from tasks.rules.policy import is_decided
from tasks.rules.task import Task
from tasks.rules.units import SECOND, Time


class Check(NamedTuple):
    title: str
    advice: str


CHECKS = {
    "cancel_overdue": Check(
        "Cancel overdue",
        "The task may still be running and spending. Send the request again, or stop the agent by other means.",
    ),
    "cancel_not_honored": Check(
        "Cancel not honored",
        "The task did not end as canceled. Look at what it did in the window, and at the agent's cancel handler.",
    ),
    "active_after_cancel": Check(
        "Active after cancel",
        "The agent said “canceled” and went on. Make its cancel handler stop the work before it reports the end.",
    ),
    "conflicting_end": Check(
        "Conflicting end",
        "The first end stands here, but other clients may have seen the second. Ask the agent which is true.",
    ),
    "stream_closed_unresolved": Check(
        "Stream closed, result unknown",
        "A closed stream is no result. Give the agent a URL so that it can be asked, or ask it yourself.",
    ),
    "delegate_still_running": Check(
        "Delegate still running",
        "A cancel does not reach the tasks that this one started. Cancel them too, unless they are still wanted.",
    ),
    "effect_in_window": Check(
        "Effect in the cancel window",
        "The agent acted after it was asked to stop. Make it look for a cancel before each side effect.",
    ),
    "effect_uncompensated": Check("Effect not undone", "Undo each effect, or accept it with a reason."),
    "effect_repeated": Check(
        "Effect repeated",
        "One key was carried out twice. Undo the second, and make the agent guard the effect by its key.",
    ),
    "effect_without_key": Check(
        "Effect without a key",
        "A retry could repeat it unnoticed. Make the agent give each effect an idempotency key.",
    ),
    "no_policy": Check("No policy", "Choose keep, bill or discard for this task's type, or for this task alone."),
}


class Failed(NamedTuple):
    name: str
    since: Time  # may lie ahead: a pending cancel becomes overdue with no further event
    evidence: str
    weight: int = 1  # how much evidence there is; more reopens a check that was acknowledged
    open: bool = True


class Surroundings(NamedTuple):
    """What the checks need to know beyond the task itself."""

    cancel_limit: int  # seconds
    running_delegates: int = 0
    effects: Sequence[Entry] = ()
    delegates: int = 0  # running or not


def may_fail(task: Task) -> bool:
    """False for the many tasks that no check can concern, whatever their surroundings."""
    return bool(task.outcome or task.conflict or task.effects or task.decisions) or task.stream_closed_at is not None


def failed(task: Task, around: Surroundings) -> Iterator[Failed]:
    yield from _lifecycle(task, around)
    yield from _effects([effect for effect in around.effects if effect.role == "effect"])
    if task.state == "canceled" and task.ended_at is not None:
        yield from _aftermath(task, task.ended_at, around)


def _lifecycle(task: Task, around: Surroundings) -> Iterator[Failed]:
    if task.requested_at is not None and task.ended_at is None:
        due = task.requested_at + around.cancel_limit * SECOND
        yield Failed(
            "cancel_overdue",
            due,
            f"No end was reported within the agent's limit of {around.cancel_limit} s.",
            task.requests,
        )
    if task.outcome == "not_honored" and task.ended_at is not None:
        yield Failed(
            "cancel_not_honored", task.ended_at, f"A cancel was requested in time; the task ended {task.state}."
        )
    if task.conflict:
        state, at = task.conflict
        yield Failed("conflicting_end", at, f"The task ended {task.state}; the agent later said {state}.")
    if task.stream_closed_at is not None and task.state in ("submitted", "working", "unknown"):
        evidence = f"A stream closed and no status has come since. The last known state is {task.state}."
        yield Failed("stream_closed_unresolved", task.stream_closed_at, evidence)


_ACTIVITY = {"charge": "a charge", "artifact": "an artifact update", "effect": "a side effect"}


def _aftermath(task: Task, end: Time, around: Surroundings) -> Iterator[Failed]:
    if task.after_end:
        seen = ", ".join(f"{_ACTIVITY[kind]} {_seconds(at - end)}" for kind, at in task.after_end.items())
        yield Failed(
            "active_after_cancel",
            min(task.after_end.values()),
            f"There was {seen} after the end.",
            task.events_after_end,
        )
    if count := around.running_delegates:
        evidence = f"No end has been reported for {count} of the tasks that it delegated to."
        # Weighed by all of them, or a new one could take the place of an acknowledged one that has ended.
        yield Failed("delegate_still_running", end, evidence, around.delegates)
    if left := [effect for effect in around.effects if effect.standing in OPEN]:
        yield Failed("effect_uncompensated", end, f"Neither undone nor accepted: {_listed(left)}.")
    if task.artifacts and not is_decided(task):
        yield Failed("no_policy", end, f"It left artifacts, and its type “{task.type}” has no policy.")


def _effects(effects: Sequence[Entry]) -> Iterator[Failed]:
    for name, found, lead in (
        ("effect_in_window", [e for e in effects if e.moment == "window"], "Carried out inside the window"),
        ("effect_repeated", [e for e in effects if e.repeated], "Carried out before under the same key"),
        ("effect_without_key", [e for e in effects if e.key is None], "No key"),
    ):
        if found:
            yield Failed(name, found[0].at, f"{lead}: {_listed(found)}.", len(found))


def _seconds(span: int) -> str:
    return "less than 0.1 s" if span < SECOND // 10 else f"{span / SECOND:,.1f}".removesuffix(".0") + " s"


def _listed(effects: Sequence[Entry], most: int = 3) -> str:
    text = ", ".join(label(e.kind, e.key) for e in effects[:most])
    return text if len(effects) <= most else f"{text} and {len(effects) - most} more"
