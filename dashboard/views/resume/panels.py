"""On a task's page: what it follows up, what follows it up, and its artifacts' versions."""

from typing import Any

from django.http import QueryDict

from dashboard.wording import Label
from tasks.queries import follow_ups as follow_up_queries
from tasks.queries import redos, resumes, versions
from tasks.queries.tasks import TaskView
from tasks.rules.access import Principal
from tasks.rules.follow_ups import COMPENSATION, ORIGIN, REDO, RESUME, stages

ORIGINS = {RESUME: "resumes", REDO: "is a redo of", COMPENSATION: "was started to undo an effect of"}
STAGES = {
    "requested": Label("{} requested", "info", "pending"),
    "started": Label("{} started", "info", "resume"),
    "completed": Label("{} completed", "good", "completed"),
    "failed": Label("{} failed", "bad", "failed"),
    "unconfirmed": Label("{} not confirmed", "warn", "unknown"),
}


def notices(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    task, scope = view.task, principal.agents
    sent = {kind: found for kind in (RESUME, REDO) if (found := follow_up_queries.latest(task, kind, "", scope))}
    idle = {kind for kind in (RESUME, REDO) if not (kind in sent and sent[kind].busy)}
    resumable = task.state in resumes.RESUMABLE
    other = resumes.replacement(view) if resumable or sent else None
    shown = {found.task.pk for found in sent.values() if found.task}
    origin = next(iter(follow_up_queries.describe(stages(task, ORIGIN)[-1:], scope)), None)
    return {
        "going_on": {
            "origin": origin and (ORIGINS.get(origin.stage, "follows"), origin),
            "sent": [(_label(kind, found.stage), found) for kind, found in sent.items()],
            "replacement": other.task
            if other and other.pk not in shown and principal.covers(other.task.agent)
            else None,
            "can_resume": resumable and RESUME in idle and other is None,
            "can_redo": REDO in idle and bool(redos.wanted(view)),
        }
    }


def _label(kind: str, stage: str) -> Label:
    label = STAGES.get(stage, STAGES["unconfirmed"])
    return label._replace(text=label.text.format(kind.capitalize()))


def artifact_versions(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    found = versions.of_task(view, principal.agents)
    return {"versions": [(name, held, any(version.current for version in held)) for name, held in found.items()]}
