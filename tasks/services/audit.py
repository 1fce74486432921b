"""The record of every action by a person, a token or the command line."""

import json
from collections.abc import Iterator, Mapping
from hashlib import sha256
from itertools import chain

from tasks import clock
from tasks.db.locks import serialized
from tasks.models.access import AuditEntry
from tasks.queries import paging
from tasks.queries.audit import AuditFilters
from tasks.rules.access import Principal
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
            if len(whole := json.dumps(detail)) > MOST_TEXT:  # The entry is cut short, so a digest tells it apart.
                detail = {"digest": sha256(whole.encode()).hexdigest(), **detail}
            earlier = AuditEntry.objects.filter(actor_key=principal.sender, action=action, subject=_fit(subject))
            if earlier.filter(detail=_text(detail)).exists():
                return False
        log(principal, action, subject, detail)
    return True


def download(principal: Principal, filters: AuditFilters) -> Iterator[AuditEntry]:
    """Every entry that matches. Taking a copy of the log is itself logged."""
    principal.require("admin", every_agent=True)
    log(principal, "audit.export", detail=filters.given())
    return chain.from_iterable(paging.every(lambda cursor: filters.page(cursor, 2_000)))


def _text(detail: str | Mapping[str, object]) -> str:
    if isinstance(detail, str):
        return _fit(detail)
    return _fit(json.dumps(detail, ensure_ascii=False, default=str)) if detail else ""


def _fit(text: str) -> str:
    return clean(text if len(text) <= MOST_TEXT else text[: MOST_TEXT - 1] + "…")
