"""Findings: what a cancel broke, how to reproduce it, and whether that worked for others."""

from collections import Counter
from typing import Any

import msgspec
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from tasks.clock import now
from tasks.derived import derive
from tasks.models.agents import Agent
from tasks.models.findings import Finding, Reply, Verdict
from tasks.queries import report, visibility
from tasks.queries.tasks import TaskView, views
from tasks.rules.access import Principal, Scope
from tasks.rules.refusals import Refused
from tasks.rules.units import rfc3339
from tasks.services import audit
from tasks.wire.text import clean

_EVENTS = 100  # the latest, in the evidence
_WORDS = 10  # of a search


def record(principal: Principal, view: TaskView, nonce: str, check: str, title: str, broke: str, steps: str) -> Finding:
    task = view.task
    given = {"agent": Agent.objects.get(name=task.agent), "a2a_id": task.id, "check_name": check, "by": principal.name}
    given |= {"title": title, "broke": broke, "steps": steps, "evidence": _evidence(view), "at": now()}
    with transaction.atomic():
        finding, new = Finding.objects.get_or_create(nonce=f"{principal.name} {nonce}", defaults=given)
        if new:
            audit.log(principal, "finding.record", f"{task.agent}/{task.id}", title)
    return finding


def reply(principal: Principal, finding: Finding, nonce: str, verdict: str, note: str) -> None:
    if principal.name == finding.by:
        raise Refused("You recorded this finding. Replies are for others who have tried its steps.")
    given = {"finding": finding, "verdict": verdict, "note": note, "by": principal.name, "at": now()}
    with transaction.atomic():
        if Reply.objects.get_or_create(nonce=f"{principal.name} {nonce}", defaults=given)[1]:
            audit.log(principal, "finding.reply", f"finding {finding.pk}", verdict)


def search(scope: Scope, text: str = "") -> QuerySet[Finding]:
    """Newest first. Each word must be somewhere in the finding or its replies."""
    found = Finding.objects.select_related("agent").prefetch_related("replies").order_by("-pk")
    if scope is not None:
        found = found.filter(agent__name__in=scope)
    for word in clean(text).split()[:_WORDS]:
        anywhere = Q(Exists(Reply.objects.filter(finding=OuterRef("pk"), note__icontains=word)))
        for field in ("title", "broke", "steps", "agent__name", "a2a_id", "check_name", "by"):
            anywhere |= Q(**{f"{field}__icontains": word})
        found = found.filter(anywhere)
    return found


def offered(view: TaskView, limit: int) -> list[Finding]:
    """This task's own, and those on other tasks of its agent for a check that fails here too."""
    related = Q(a2a_id=view.task.id) | Q(check_name__in=[check.name for check in view.checks])
    return list(search(frozenset([view.task.agent])).filter(related).defer("evidence")[:limit])


def tally(finding: Finding) -> list[tuple[Verdict, int]]:
    """Each person counts once, by their latest reply."""
    counts = Counter({reply.by: reply.verdict for reply in finding.replies.all()}.values())
    return [(verdict, counts[verdict]) for verdict in Verdict if counts[verdict]]


def document(finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.pk,
        "title": finding.title,
        "agent": finding.agent.name,
        "taskId": finding.a2a_id,
        "check": finding.check_name or None,
        "broke": finding.broke,
        "steps": finding.steps,
        "by": finding.by,
        "at": rfc3339(finding.at),
        "replies": [
            {"verdict": r.verdict, "note": r.note, "by": r.by, "at": rfc3339(r.at)} for r in finding.replies.all()
        ],
        "evidence": msgspec.json.decode(finding.evidence),
    }


def _evidence(view: TaskView) -> str:
    """Figures only, naming no other agent's task: it outlives erasure, and is shown to all who may see this agent."""
    derive.catch_up()
    scope = frozenset([view.task.agent])
    [own] = views([view.pk], scope)
    latest = visibility.events(view.pk, scope).order_by("-at", "-pk").values_list("at", "kind", "source")[:_EVENTS]
    evidence = {
        "task": report.documents([own], scope)[0],
        "checks": [{"name": check.name, "evidence": check.evidence} for check in own.checks],
        "events": [{"at": rfc3339(at), "kind": kind, "source": source} for at, kind, source in reversed(latest)],
    }
    return msgspec.json.encode(evidence).decode()
