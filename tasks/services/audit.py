"""The record of every action by a person, a token or the command line."""

import json
from collections.abc import Iterator, Mapping

from django.db.models import Q, QuerySet

from tasks import clock
from tasks.db.locks import serialized
from tasks.models.access import AuditEntry
from tasks.rules.access import Principal
from tasks.rules.units import Time
from tasks.wire.text import clean

MOST_TEXT = 4_000


def log(principal: Principal, action: str, subject: str = "", detail: str | Mapping[str, object] = "") -> None:
    """`action` is a noun and a verb, such as "token.revoke". Never pass a secret."""
    AuditEntry.objects.create(
        at=clock.now(),
        actor=_fit(principal.name),
        actor_key=principal.sender,
        action=action,
        subject=_fit(subject),
        detail=_text(detail),
    )


def log_once(
    principal: Principal, action: str, subject: str, detail: Mapping[str, object], request_id: str | None
) -> bool:
    """Log an action whose repeat cannot be told from the stored state, such as making a secret.

    Returns False if this caller has made the same request before. The API passes a `request_id`, by default "".
    Pages and commands pass None, and are never taken for a repeat.
    """
    with serialized("audit"):
        if request_id is not None:
            detail = {"requestId": request_id, **detail}
            earlier = AuditEntry.objects.filter(actor_key=principal.sender, action=action, subject=_fit(subject))
            if earlier.filter(detail=_text(detail)).exists():
                return False
        log(principal, action, subject, detail)
    return True


def search(
    words: str = "", action: str = "", since: Time | None = None, until: Time | None = None
) -> QuerySet[AuditEntry]:
    """Newest first. Every word must be found, in any column."""
    entries = AuditEntry.objects.order_by("-pk")
    for word in _fit(words).split()[:20]:
        columns = ("actor", "actor_key", "action", "subject", "detail")
        entries = entries.filter(Q(*((f"{column}__icontains", word) for column in columns), _connector=Q.OR))
    if action:
        entries = entries.filter(action=_fit(action))
    if since is not None:
        entries = entries.filter(at__gte=since)
    if until is not None:
        entries = entries.filter(at__lt=until)
    return entries


def page(entries: QuerySet[AuditEntry], before: int | None, limit: int) -> list[AuditEntry]:
    return list((entries if before is None else entries.filter(pk__lt=before))[:limit])


def every(entries: QuerySet[AuditEntry]) -> Iterator[AuditEntry]:
    """Page by page, so that a slow download holds no cursor open."""
    before = None
    while some := page(entries, before, 2_000):
        yield from some
        before = some[-1].pk


def actions() -> list[str]:
    return list(AuditEntry.objects.order_by("action").values_list("action", flat=True).distinct())


def _text(detail: str | Mapping[str, object]) -> str:
    if isinstance(detail, str):
        return _fit(detail)
    return _fit(json.dumps(detail, ensure_ascii=False, default=str)) if detail else ""


def _fit(text: str) -> str:
    return clean(text if len(text) <= MOST_TEXT else text[: MOST_TEXT - 1] + "…")
