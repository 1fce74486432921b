"""Is a task's output safe to build on?"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from tasks.rules.artifacts import status
from tasks.rules.policy import Use, output_uses
from tasks.rules.task import SAID, Task


class Reason(NamedTuple):
    code: str
    text: str
    certain: bool = True  # False: it leaves the answer unknown, and does not make it "no"


UNKNOWN_TASK = Reason("unknown_task", "No such task is known here.", certain=False)
TEXT_WAITING = Reason("text_waiting", "Some text has yet to be compared. Ask again shortly.", certain=False)
WARNINGS_WAITING = Reason("warnings_waiting", "Its warnings may not be up to date yet.", certain=False)
SET_ASIDE = Reason("set_aside", "It is set aside after an error, so what is known of it may be wrong.", certain=False)
ON_SET_ASIDE = Reason("rests_on_set_aside", "It rests on a task that is set aside after an error.", certain=False)

Warnings: TypeAlias = Iterable[
    tuple[str, str, bool]
]  # each one's level and standing, and whether it rests on a discard

_STANDINGS = {
    "open": Reason("warned", "It may rest on the output of a canceled or failed task, and nobody has reviewed that."),
    "reopened": Reason("warned", "It was reviewed, but there is now stronger evidence that it used interim output."),
    "redo": Reason("to_redo", "An operator marked it to be done again."),
    "redone": Reason("redone", "It was done again, by another task."),
    "discarded": Reason("discarded", "An operator discarded its result."),
}
_ON_DISCARDED = Reason("warned", "It may rest on output that is discarded, and nobody has reviewed it since.")
_AT_RISK = Reason("at_risk", "It may rest on a task that has been asked to cancel.")


def verdict(reasons: Iterable[Reason]) -> bool | None:
    certain = [reason.certain for reason in reasons]
    return False if any(certain) else None if certain else True


def reasons(task: Task, artifact_id: str | None, warnings: Warnings, cut_copies: Collection[str] = ()) -> list[Reason]:
    """The reasons why one artifact, or all of a task's output, may not be safe.

    A review can accept a task that lists an earlier one's cut artifact again, but that does not finish the artifact.
    """
    found = [*_own(task, artifact_id)]
    if artifact_id in cut_copies:
        found.append(Reason("cut", f"Artifact {artifact_id} was cut off in an earlier task, and is only listed again."))
    for level, standing, discarded in warnings:
        if discarded and standing in ("open", "reopened"):
            found.append(_ON_DISCARDED)
        elif reason := _AT_RISK if level == "at_risk" else _STANDINGS.get(standing):
            found.append(reason)
    return list(dict.fromkeys(found))


def _own(task: Task, artifact_id: str | None) -> Iterator[Reason]:
    if artifact_id is not None and artifact_id not in task.artifacts:
        yield Reason("unknown_artifact", "No such artifact of this task is known here.", certain=False)
    if task.dropped:
        yield Reason("events_lost", "Some of its events were lost on the way here.", certain=False)
    if task.outcome == "pending":
        yield Reason("cancel_pending", "It has been asked to cancel.")
    elif task.ended_at is None:
        yield Reason("not_ended", "It has not ended, so its output may still change.", certain=False)
    elif task.state == "completed":
        yield from (
            _unverified(id) for id, o in task.artifacts.items() if o.may_lack_chunks and artifact_id in (None, id)
        )
        if task.conflict:
            yield Reason(
                "conflicting_end", f"It completed, but the agent later said {task.conflict[0]}.", certain=False
            )
    elif task.state == "rejected" or not task.reach:
        yield Reason("no_output", f"It ended {task.state} and left no output to use.")
    else:
        yield from _leftovers(task, artifact_id)


def _leftovers(task: Task, artifact_id: str | None) -> Iterator[Reason]:
    for id, use in output_uses(task).items():
        if artifact_id not in (None, id) or use in ("safe", "usable"):
            continue
        if id == SAID:
            yield from _said(task, use)
        elif use == "discarded":
            yield Reason("discarded", f"Artifact {id} is marked not to be used.")
        elif status(task, task.artifacts[id]) == "cut":
            yield Reason("cut", f"Artifact {id} was cut off.")
        elif task.state == "failed":
            yield Reason("failed", f"Artifact {id} is from a task that failed.")
        elif use == "unverified":
            yield _unverified(id)
        elif use == "unfinished":
            yield Reason("may_be_incomplete", f"It is not known whether artifact {id} is whole.", certain=False)
        elif task.artifacts[id].may_lack_chunks:
            yield _unverified(id)
            yield Reason("no_policy", f"The use of artifact {id} is undecided.", certain=False)
        else:
            yield Reason("no_policy", f"Artifact {id} is whole, but its use is undecided.", certain=False)


def _unverified(id: str) -> Reason:
    return Reason("unverified", f"Some chunks of artifact {id} may not have reached the dashboard.", certain=False)


def _said(task: Task, use: Use) -> Iterator[Reason]:
    """When a task has artifacts, its status messages are mostly progress notes, and count only if discarded."""
    if use == "discarded":
        yield Reason("discarded", "What it said is marked not to be used.")
    elif not task.artifacts:
        yield Reason("no_output", f"It ended {task.state} with no artifact, and what it said was interim.")
