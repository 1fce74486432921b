"""A task as `report` and the API give it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

from tasks.models.derived import ChargeRow
from tasks.queries import aside, content, cost_records, delegate_costs, delegates
from tasks.queries.tasks import Ref, TaskView, paths
from tasks.rules import artifacts, calls, spend
from tasks.rules.access import Scope
from tasks.rules.policy import billable_until, is_decided, policy, uses
from tasks.rules.tally import Tally
from tasks.rules.task import Task
from tasks.rules.units import SECOND, Money, Time, money_text, rfc3339

Document = dict[str, Any]


def documents(views: Sequence[TaskView], scope: Scope, with_paths: bool = True) -> list[Document]:
    return aside.shown(views, lambda some: _documents(some, scope, with_paths))


def _documents(views: Sequence[TaskView], scope: Scope, with_paths: bool) -> list[Document]:
    digests, billed = content.digests(views), billable(views)
    delegated = delegate_costs.since({v.pk: v.task.requested_at for v in views if delegates.has_any(v.task)}, scope)
    warned = ((v.pk, w.source.pk) for v in views for w in v.warnings if w.source.pk is not None)
    routes, name = paths(warned if with_paths else (), scope), cache(_name)  # Paths share most of their steps.
    return [
        {
            "agent": task.agent,
            "taskId": task.id,
            "contextId": task.context_id,
            "type": task.type,
            "caller": _caller(task),
            "traceId": task.trace_id,
            "state": task.state,
            "startedAt": _time(task.first_at),
            "endedAt": _time(task.ended_at),
            "cancel": _cancel(task),
            "spend": _spend(task, billed[view.pk]),
            "tokens": _tokens(task),
            "calls": _calls(task),
            "estimate": _estimate(task),
            "estimatedTokens": _estimated_tokens(task),
            "atLeast": calls.is_lower_bound(task),
            "delegates": delegates_record(task, delegated.get(view.pk)),
            "delegatesLack": cost_records.delegates_lack(delegated[view.pk]) if view.pk in delegated else None,
            "artifacts": [
                {
                    "artifactId": artifact_id,
                    "name": output.name,
                    "filenames": list(output.files),
                    "status": artifacts.status(task, output),
                    "cutIn": _name(view.cut_copies[artifact_id]) if artifact_id in view.cut_copies else None,
                    "bytes": output.size,
                    "sha256": digests[view.pk, artifact_id],
                    "missingBeginning": output.missing_beginning,
                    "unverified": output.unverified,
                    "erased": output.erased,
                    "use": use.get(artifact_id),
                }
                for artifact_id, output in task.artifacts.items()
            ],
            "references": [_name(ref) for ref in view.references],
            "warnings": [
                {
                    "source": name(warning.source),
                    "cause": warning.cause,
                    "level": warning.level,
                    "evidence": warning.evidence,
                    "partial": warning.partial,
                    "usedDiscarded": warning.discarded and warning.depth == 1,
                    "restsOnDiscarded": warning.discarded,
                    "review": warning.standing,
                    "path": [*map(name, routes[view.pk, warning.source.pk or 0])] if with_paths else None,
                }
                for warning in view.warnings
            ],
            "policy": policy(task),
            "checks": [check.name for check in view.checks],
            "openChecks": [check.name for check in view.checks if check.open],
            "settled": view.settled,
            "droppedEvents": task.dropped,
            "setAside": view.set_aside and view.set_aside.evidence,
        }
        for view in views
        for task, use in [(view.task, uses(view.task))]
    ]


def billable(views: Sequence[TaskView]) -> dict[int, Counter[str]]:
    """What may be billed of each task, by currency."""
    until = {view.pk: at for view in views if (at := billable_until(view.task)) is not None}
    sums: dict[int, Counter[str]] = defaultdict(Counter)
    if until:
        rows = ChargeRow.objects.filter(task__among=until).values_list("task_id", "at", "currency", "amount")
        for pk, at, currency, amount in rows.iterator():
            if amount and at <= until[pk]:
                sums[pk][currency] += amount
    return sums


def _caller(task: Task) -> Document | None:
    if task.caller is None:
        return None
    return {"name": task.caller, "source": "metadata" if task.named_caller else "signedIn", "signedIn": task.signed_in}


def _cancel(task: Task) -> Document | None:
    if task.outcome is None:
        return None
    start, end = task.requested_at, task.ended_at
    return {
        "outcome": task.outcome,
        "requestedAt": _time(task.late_request_at if task.outcome == "too_late" else start),
        "seconds": None if start is None or end is None else (end - start) / SECOND,
    }


def _spend(task: Task, billed: Counter[str]) -> list[Document]:
    decided = is_decided(task)
    return [each | {"billable": _money(billed[each["currency"]]) if decided else None} for each in spend_record(task)]


def spend_record(task: Task) -> list[Document]:
    return [
        {
            "currency": currency,
            **{name: _money(amount) for name, amount in spend.parts(ledger, task.window)._asdict().items()},
            "windowReported": None if task.requested_at is None else ledger.window_reported or bool(ledger.window),
        }
        for currency, ledger in sorted(task.ledgers.items())
    ]


def delegates_record(task: Task, theirs: Tally | None) -> Document | None:
    if theirs is None:
        return None
    requested = task.requested_at is not None
    amounts = [
        {
            "currency": currency,
            "total": money_text(figures.get("total", 0)),
            "sinceRequest": money_text(figures.get("window", 0)) if requested else None,
            "uncertain": money_text(figures.get("uncertain", 0)) if requested else None,
        }
        for currency, figures in sorted(theirs.money.items())
    ]
    return {"tasks": theirs.count("tasks"), "spend": amounts}


def _tokens(task: Task) -> Document | None:
    if task.tokens is None:
        return None
    unpriced = task.unpriced.total if task.unpriced else 0
    return {"input": task.tokens.input, "output": task.tokens.output, "unpriced": unpriced}


def _calls(task: Task) -> Document | None:
    if (counts := calls.counts(task)) is None:
        return None
    return {"finished": counts.finished, "inFlight": counts.in_flight, "aborted": counts.aborted}


def _estimate(task: Task) -> list[Document]:
    found = calls.estimate(task)
    kinds = {"aborted": found.aborted, "withoutUsage": found.without_usage, "inFlight": found.in_flight}
    return [
        {
            "currency": currency,
            **{name: money_text(kind.money.get(currency, 0)) for name, kind in kinds.items()},
            "window": _money(calls.window_cost(task, found, currency)),
        }
        for currency in sorted({*found.missing.money, *found.window.money})
    ]


def _estimated_tokens(task: Task) -> Document | None:
    if (counts := calls.counts(task)) is None or not calls.is_lower_bound(task):
        return None
    missing = calls.estimate(task).missing
    return {"total": missing.tokens, "unpriced": missing.unpriced, "callsWithUnseenOutput": counts.output_unseen}


def _name(ref: Ref) -> Document:
    return {"agent": ref.agent, "taskId": ref.id}


def _time(time: Time | None) -> str | None:
    return None if time is None else rfc3339(time)


def _money(amount: Money | None) -> str | None:
    return None if amount is None else money_text(amount)
