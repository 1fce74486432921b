"""Artifacts of one name along a lineage are versions of one thing."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from tasks.rules import safety
from tasks.rules.artifacts import status
from tasks.rules.task import Output, Task


class Version(NamedTuple):
    task: Task
    id: str
    output: Output
    status: str
    objections: list[str]  # none if it is acceptable
    current: bool = False  # the latest acceptable one


def version(task: Task, artifact_id: str, warnings: safety.Warnings, cut_copies: Collection[str]) -> Version:
    """It is acceptable when it is safe to build on."""
    output = task.artifacts[artifact_id]
    objections = [reason.text for reason in safety.reasons(task, artifact_id, warnings, cut_copies)]
    return Version(task, artifact_id, output, "cut" if artifact_id in cut_copies else status(task, output), objections)


def in_order(versions: Sequence[Version]) -> list[Version]:
    """Oldest first, by when their tasks began: a canceled task may write on after its replacement has started."""
    ordered = sorted(versions, key=lambda v: (v.task.first_at or 0, v.task.agent, v.task.id, v.output.number))
    latest = next((v for v in reversed(ordered) if not v.objections), None)
    return [v._replace(current=v is latest) for v in ordered]
