"""What goes into a resume or a redo: the old task's request, and artifacts."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.conf import settings

from tasks.models.derived import EdgeRow
from tasks.models.log import EventRow
from tasks.queries import content, graph
from tasks.queries.tasks import TaskView
from tasks.queries.visibility import can_see
from tasks.rules.access import Scope
from tasks.rules.artifacts import status
from tasks.rules.policy import ERASED, content_mark, uses
from tasks.rules.refusals import Refused
from tasks.rules.task import Output, Task
from tasks.wire import erased
from tasks.wire.errors import BadEvent
from tasks.wire.requests import Request, read_request, write_parts

_NOT_WHOLE = {"cut": "It was cut off.", "open": "It is not finished.", "unknown": "It is not known to be whole."}


class Artifact(NamedTuple):
    """An artifact that a task made, or that was carried into it by a resume."""

    pk: int
    task: Task
    id: str
    output: Output
    obstacle: str  # why it cannot be carried; "" if it can
    outdated: bool = False  # it was made from input that has been replaced since

    @property
    def name(self) -> str:
        return self.output.title or self.id

    @property
    def form_value(self) -> str:
        """Its checkbox value, which changes with its content."""
        return f"{self.pk}:{self.output.number}:{content_mark(self.output)}"

    @property
    def suggested(self) -> bool:
        """Whether it is carried unless the operator chooses otherwise."""
        return not (self.obstacle or self.outdated or self.output.tool_call)

    @property
    def origin(self) -> dict[str, str]:
        return {"agent": self.task.agent, "taskId": self.task.id, "artifactId": self.id}


def artifacts_of(view: TaskView, scope: Scope) -> list[Artifact]:
    resumed = EdgeRow.objects.filter(task=view.pk, resumed_at__isnull=False, target__isnull=False)
    sources = graph.folded(list(resumed.values_list("target_id", flat=True)))
    edges = graph.edges_below([view.pk])
    own = _own_artifacts(view.pk, view.task)
    remade = {artifact.name for artifact in own}
    carried = [
        artifact
        for pk, source in sorted(sources.items())
        if pk in edges and can_see(scope, source.agent)
        for artifact in _own_artifacts(pk, source)
        if artifact.id in edges[pk][0].declared and artifact.name not in remade
    ]
    return carried + own


def _own_artifacts(pk: int, task: Task) -> list[Artifact]:
    use = uses(task)
    return [
        Artifact(pk, task, id, output, _obstacle(task, output, use.get(id))) for id, output in task.artifacts.items()
    ]


def _obstacle(task: Task, output: Output, use: str | None) -> str:
    if output.erased:
        return "Its content was erased."
    if use == "discarded":
        return "It is discarded."
    if output.missing_beginning or output.unverified:
        return "Some of its chunks may not have reached the dashboard."
    return _NOT_WHOLE.get(status(task, output), "")


def request_of(view: TaskView) -> Request | None:
    """Its first message from a user. None if none was reported."""
    if view.task.decided(ERASED):
        raise Refused("The task's content was erased, so its request cannot be sent again.")
    first = content.messages(view.pk).exclude(role="agent").values_list("at", "message_id").first()
    if first is None:
        return None
    events = EventRow.objects.filter(task=view.pk, at=first[0], kind__in=("Snapshot", "Status", "Message"))
    for raw in events.exclude(raw__startswith=erased.PREFIX).order_by("pk").values_list("raw", flat=True).iterator(10):
        try:
            if request := read_request(raw.encode(), first[1], settings.LIMITS):
                return request
        except BadEvent as error:
            raise Refused(f"The task's request cannot be sent again: {error}") from None
    return None


def parts_of(carried: Sequence[Artifact]) -> list[dict[str, Any]]:
    _within_limit(sum(artifact.output.size for artifact in carried))
    return [
        part
        for artifact in carried
        for part in write_parts(content.parts(artifact.pk, artifact.output), artifact.origin | {"name": artifact.name})
    ]


def message(
    task: Task, request: Request | None, parts: list[dict[str, Any]], references: Sequence[str], relation: str
) -> dict[str, Any]:
    """A message in the task's context, which says that it `resumes` or `redoes` the task."""
    metadata = (request.metadata if request else {}) | ({"taskType": task.type} if task.type != task.agent else {})
    metadata["taskwake"] = {relation: {"agent": task.agent, "taskId": task.id}}
    written = {"parts": parts, "referenceTaskIds": list(dict.fromkeys(references)), "metadata": metadata}
    _within_limit(len(json.dumps(written, ensure_ascii=False).encode()))
    return written | ({"contextId": task.context_id} if task.context_id else {})


def instruction(request: Request | None, text: str) -> list[dict[str, Any]]:
    if not (text or (request and request.parts)):
        raise Refused("The task's request was never reported, so write what the agent is to do.")
    return [{"text": text}] if text else []


def _within_limit(size: int) -> None:
    # The message comes back in the new task's snapshots, which must still fit with that task's own artifacts.
    if size > (most := settings.LIMITS.bytes // 2):
        raise Refused(f"The message would be over the limit of {most:,} bytes. Carry fewer artifacts.")
