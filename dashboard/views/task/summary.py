"""The panels that show a task's checks, artifacts and sources."""

from typing import Any, NamedTuple

from django.http import QueryDict

from dashboard import wording
from dashboard.responses import whole_number
from dashboard.wording import MOMENTS
from tasks.queries.lookalikes import near_tasks
from tasks.queries.tasks import TaskView
from tasks.rules import events
from tasks.rules.access import Principal
from tasks.rules.artifacts import by_concern
from tasks.rules.checks import CHECKS
from tasks.rules.policy import uses
from tasks.rules.task import Output, moment

FIRST_ARTIFACTS = 12
ARTIFACTS_A_PAGE = 100

BLIND_SPOTS = {
    events.CLIENT: "Cannot see other clients' cancels, or anything after its stream closed.",
    events.STREAM: (
        "Cannot see other clients' cancels, or the chunks and spend sent before it joined or while it was closed."
    ),
    events.PUSH: (
        "Cannot see other clients' cancels. A lost push leaves no trace, "
        "and a chunk pushed twice counts twice, with any spend in it."
    ),
    events.POLL: "Cannot see other clients' cancels, lastChunk, or what happens between two polls.",
    events.FILE: "Holds only what was recorded.",
    events.REPLY: "One snapshot, with no lastChunk.",
    events.OTLP: "Spend only, once each call has ended.",
}


class Shown(NamedTuple):
    id: str
    output: Output
    status: str
    moment: wording.Label | None  # of its last change, against the window
    use: str | None

    @property
    def files(self) -> list[tuple[str, int]]:
        """With their offsets. None if its title is the only one."""
        files = self.output.files
        return [] if list(files) == [self.output.title] else list(files.items())


def checks(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    """A missing policy is said where it is set, in the settlement."""
    return {"checks": [(failed, CHECKS[failed.name]) for failed in view.checks if failed.name != "no_policy"]}


def first_artifacts(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    return _artifacts(view, 0, FIRST_ARTIFACTS)


def artifacts(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    return _artifacts(view, whole_number(params, "before") or 0, ARTIFACTS_A_PAGE)


def _artifacts(view: TaskView, skip: int, most: int) -> dict[str, Any]:
    task, use, shown = view.task, uses(view.task), []
    for id in by_concern(task, most, view.cut_copies)[skip : skip + most]:
        output, status = task.artifacts[id], wording.artifact_status(task, id, view.cut_copies)
        shown.append(Shown(id, output, status, MOMENTS.get(moment(task, output.changed_at)), use.get(id)))
    return {"artifacts": shown, "more_artifacts": skip + most if len(task.artifacts) > skip + most else None}


def sources(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    heard = view.task.sources
    blind = {} if events.REPORTER in heard else BLIND_SPOTS
    return {"sources": [(wording.SOURCES.get(source, source), blind.get(source), at) for source, at in heard.items()]}


def lookalikes(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    return {"near_tasks": near_tasks(view.task, principal.agents)}
