"""Records findings, and replies to them. A request that comes again records nothing."""

from django.db import transaction

from tasks.clock import now
from tasks.derived import freshness
from tasks.models.agents import Agent
from tasks.models.findings import Finding, Reply, Verdict
from tasks.queries import findings
from tasks.queries.tasks import task_named
from tasks.rules.access import Principal
from tasks.rules.refusals import INVALID, Refused
from tasks.services import audit
from tasks.services.validation import check_choice, checked_lines, checked_text, request_key

LONGEST_TITLE, LONGEST_TEXT, LONGEST_NOTE = 200, 10_000, 2_000


def record(
    principal: Principal,
    agent: str,
    task_id: str,
    title: str,
    broke: str,
    steps: str,
    check: str = "",
    request_id: str = "",
) -> tuple[Finding, bool]:
    """Returns the finding, and whether it is new."""
    principal.require("operator")
    title = checked_text(title, "title", LONGEST_TITLE)
    broke, steps = checked_lines(broke, "broke", LONGEST_TEXT), checked_lines(steps, "steps", LONGEST_TEXT)
    view = task_named(principal.agents, agent, task_id, freshness.for_answer)
    task = view.task
    key = request_key(principal, request_id, [task.agent_first_name, task.id], [title, broke, steps, check])
    if earlier := Finding.objects.filter(nonce=key).first():
        return earlier, False
    if check and check not in (failed.name for failed in view.checks):
        raise Refused("check: no check of that name fails on this task", INVALID)
    given = {"agent": Agent.objects.get(name=task.agent), "a2a_id": task.id, "check_name": check, "by": principal.name}
    given |= {"title": title, "broke": broke, "steps": steps, "evidence": findings.evidence(view), "at": now()}
    with transaction.atomic():
        finding, new = Finding.objects.get_or_create(nonce=key, defaults=given)
        if new:
            audit.log(principal, "finding.record", f"{task.agent}/{task.id}", title)
    return finding, new


def reply(principal: Principal, pk: int, verdict: str, note: str = "", request_id: str = "") -> bool:
    """Returns whether the reply is new."""
    principal.require("operator")
    finding, note = findings.with_id(principal.agents, pk), checked_lines(note, "note", LONGEST_NOTE, required=False)
    check_choice(verdict, "verdict", Verdict.values)
    if principal.name == finding.by:
        raise Refused("You recorded this finding. Replies are for others who have tried its steps.")
    given = {"finding": finding, "verdict": verdict, "note": note, "by": principal.name, "at": now()}
    with transaction.atomic():
        _, new = Reply.objects.get_or_create(given, nonce=request_key(principal, request_id, [pk], [verdict, note]))
        if new:
            audit.log(principal, "finding.reply", f"finding {pk}", verdict)
    return new
