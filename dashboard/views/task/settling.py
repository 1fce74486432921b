"""What has been decided about a task, and what is still open."""

from typing import Any

from django.http import QueryDict

from dashboard.responses import whole_number
from dashboard.wording import POLICIES, output_name
from tasks.derived import freshness
from tasks.queries import content, report, reviews, safety, visibility
from tasks.queries.decisions import KINDS
from tasks.queries.tasks import TaskView
from tasks.rules import policy, review
from tasks.rules.access import Principal
from tasks.rules.artifacts import by_concern
from tasks.rules.checks import CHECKS
from tasks.rules.events import Decision
from tasks.rules.passages import DISMISS
from tasks.rules.prices import CORRECTION
from tasks.rules.task import ASKED_AGAIN

MOST_ARTIFACTS, MOST_DECISIONS, MOST_REASONS = 20, 500, 5

_KINDS = {
    policy.TYPE_POLICY: "Policy of its type",
    policy.ERASED: "Content",
    DISMISS: "Match of text",
    CORRECTION: "Price",
    ASKED_AGAIN: "Cancel request",
} | {name: kind.name for name, kind in KINDS.items()}


def settlement(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    task = view.task
    if task.state not in ("canceled", "failed"):
        return {}
    skip = whole_number(params, "before") or 0
    overrides, billed = task.decided(policy.ARTIFACT_POLICY), report.billable([view])[view.pk]
    uses = policy.output_uses(task)
    ids = [*by_concern(task, MOST_ARTIFACTS), *(uses.keys() - task.artifacts.keys())]
    shown = [(id, uses[id]) for id in ids[skip : skip + MOST_ARTIFACTS]]
    own = task.decided(policy.TASK_POLICY).get("")
    taken = next(
        (d for d in task.decisions if (d.decision.kind, d.decision.subject) == (policy.TYPE_POLICY, task.type)), None
    )
    return {
        "settling": {
            "policy": POLICIES.get(policy.policy(task) or ""),
            "decided": own if own and own.decision.value else taken,
            "overruled": sum(d.decision.value not in ("", policy.policy(task)) for d in overrides.values()),
            "billable": [(billed[currency], currency) for currency in sorted(task.ledgers)],
            "artifacts": [(id, output_name(task, id), use, overrides.get(id)) for id, use in shown],
            "more": skip + MOST_ARTIFACTS if len(uses) > skip + MOST_ARTIFACTS else None,
            "dependents": reviews.open_dependents(view.pk, principal.agents),
            "needs_policy": any(check.name == "no_policy" for check in view.checks),
            "is_decided": policy.is_decided(task),
        }
    }


def erasure(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    return {"still_held": bool(view.task.decided(policy.ERASED)) and content.is_held(view.pk)}


def safety_answer(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    answer = safety.answers([view.pk], principal.agents, freshness.for_safety_page).get(view.pk, safety.UNKNOWN)
    shown = sorted(answer.reasons, key=lambda reason: not reason.certain)[:MOST_REASONS]
    return {"safety": answer, "safety_reasons": shown, "more_reasons": len(answer.reasons) - len(shown)}


def decisions(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    made = visibility.decisions(view.task, principal.agents, {warning.subject for warning in view.warnings})
    latest = reversed(made[-MOST_DECISIONS:])
    rows = [(at, _KINDS.get(d.kind, d.kind.capitalize()), _subject(view, d), d) for at, d in latest]
    return {"decisions": rows, "decisions_total": len(made)}


def _subject(view: TaskView, decision: Decision) -> str:
    if decision.kind == review.REVIEW:
        source = next((w.source for w in view.warnings if w.subject == decision.subject), None)
        return f"{source.agent}/{source.id}" if source and not source.hidden else ""
    if decision.kind == DISMISS:
        return "/".join(decision.detail.get(key, "") for key in ("agent", "taskId"))
    if decision.kind == review.ACKNOWLEDGE and decision.subject in CHECKS:
        return CHECKS[decision.subject].title
    if decision.kind in (policy.ARTIFACT_POLICY, policy.ARTIFACT_SAFE) and decision.subject in view.task.reach:
        return output_name(view.task, decision.subject)
    return decision.subject if decision.kind == policy.TYPE_POLICY else decision.detail.get("about", "")
