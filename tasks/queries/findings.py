"""Findings: what a cancel broke, how to reproduce it, and whether that worked for others."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec
from django.db.models import Exists, OuterRef, Q, QuerySet

from tasks.db.plain_text import plain
from tasks.db.sql import select
from tasks.models.findings import Finding, Reply, Verdict
from tasks.queries import paging, report, visibility
from tasks.queries.tasks import TaskView, views
from tasks.queries.visibility import visible_to
from tasks.rules.access import Scope
from tasks.rules.checks import CHECKS
from tasks.rules.refusals import NOT_FOUND, Refused
from tasks.rules.units import rfc3339
from tasks.wire.text import clean

_EVENTS = 100  # the latest, in the evidence
_WORDS = 10  # of a search


def _search(scope: Scope, text: str = "") -> QuerySet[Finding]:
    """Newest first. Each word must be somewhere in the finding, its replies, or their labels."""
    found = visible_to(scope, Finding.objects).select_related("agent").prefetch_related("replies").order_by("-pk")
    for word in clean(text).split()[:_WORDS]:
        verdicts = [verdict for verdict in Verdict if plain(word) in plain(f"{verdict.label} {verdict.value}")]
        replies = Reply.objects.filter(Q(note__has=word) | Q(by__has=word) | Q(verdict__in=verdicts))
        anywhere = Q(Exists(replies.filter(finding=OuterRef("pk"))))
        anywhere |= Q(check_name__in=[name for name, check in CHECKS.items() if plain(word) in plain(check.title)])
        for field in ("title", "broke", "steps", "agent__name", "a2a_id", "check_name", "by"):
            anywhere |= Q(**{f"{field}__has": word})
        found = found.filter(anywhere)
    return found


def page(scope: Scope, text: str, cursor: str | None, limit: int) -> paging.Page[Finding]:
    return paging.page(_search(scope, text).defer("evidence"), cursor, limit, paging.BY_ID)


def every(scope: Scope, text: str, only: int | None = None) -> Iterator[Finding]:
    found = _search(scope, text)
    return (found if only is None else found.filter(pk=only)).iterator(50)


def with_id(scope: Scope, pk: int) -> Finding:
    if (finding := _search(scope).filter(pk=pk).first()) is None:
        raise Refused("No such finding is known, or its agent is outside your access.", NOT_FOUND)
    return finding


def offered(view: TaskView, limit: int) -> list[Finding]:
    """This task's own, and those on other tasks of its agent for a check that fails here too."""
    if not select("SELECT 1 FROM finding LIMIT 1"):
        return []
    related = Q(a2a_id=view.task.id) | Q(check_name__in=[check.name for check in view.checks])
    return list(_search(frozenset([view.task.agent])).filter(related).defer("evidence")[:limit])


def counted_replies(finding: Finding) -> list[tuple[Reply, bool]]:
    """Every reply, and whether it counts. Each person counts once, by their latest reply."""
    latest = {reply.by: reply for reply in finding.replies.all()}
    return [(reply, reply == latest[reply.by]) for reply in finding.replies.all()]


def tally(finding: Finding) -> list[tuple[Verdict, int]]:
    counts = Counter(reply.verdict for reply, counted in counted_replies(finding) if counted)
    return [(verdict, counts[verdict]) for verdict in Verdict if counts[verdict]]


def document(finding: Finding) -> dict[str, Any]:
    return summary(finding) | {"evidence": msgspec.json.decode(finding.evidence)}


def summary(finding: Finding) -> dict[str, Any]:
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
            {"verdict": r.verdict, "note": r.note, "by": r.by, "at": rfc3339(r.at), "counted": counted}
            for r, counted in counted_replies(finding)
        ],
    }


def evidence(view: TaskView) -> str:
    """Figures only, naming no other agent's task: it outlives erasure, and is shown to all who may see this agent."""
    scope = frozenset([view.task.agent])
    [own] = views([view.pk], scope)
    latest = visibility.events(view.pk, scope).order_by("-at", "-pk").values_list("at", "kind", "source")[:_EVENTS]
    evidence = {
        "task": report.documents([own], scope)[0],
        "checks": [{"name": check.name, "evidence": check.evidence} for check in own.checks],
        "events": [{"at": rfc3339(at), "kind": kind, "source": source} for at, kind, source in reversed(latest)],
    }
    return msgspec.json.encode(evidence).decode()
