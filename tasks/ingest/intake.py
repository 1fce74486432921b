"""What the WebSocket and the HTTP routes share: checking the token, parsing a batch, and answering it."""

import asyncio
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Any

from django.conf import settings

from tasks.db.threads import in_thread
from tasks.eventlog import health, names
from tasks.eventlog.record import Batch, Receipt
from tasks.eventlog.writer import writer
from tasks.ingest import metrics
from tasks.ingest.backpressure import LARGE
from tasks.ingest.offset import SenderClock
from tasks.ingest.principals import principal_of
from tasks.rate import rates
from tasks.rules.access import Principal
from tasks.rules.refusals import FORBIDDEN, Refused
from tasks.rules.units import Time
from tasks.services.tokens import bearer
from tasks.wire.batches import BadBatch, Incoming, read_batch
from tasks.wire.errors import Note

_READ_INLINE = 128 * 1024  # bytes; reading more would hold up the event loop
_QUICK_SWITCH = 0.0005  # seconds
_reading_large = threading.Lock()

_PUSH_TOKEN_HEADERS = ("x-a2a-notification-token", "a2a-notification-token")  # The Go SDK sends the second.


@dataclass(slots=True)
class PendingBatch:
    """A batch that has been parsed and is waiting to be stored."""

    number: Any
    batch: Batch
    positions: list[int]  # of the batch's events among those sent
    unread: list[tuple[int, str]]
    forbidden: list[tuple[int, str]]
    warnings: list[tuple[int, Note]]  # about events that were read
    receipt: asyncio.Future[Receipt] | None

    async def answer(self) -> dict[str, Any]:
        """Waits for the commit, and raises if it failed."""
        rejected = self.unread + self.forbidden
        accepted = duplicates = 0
        if self.receipt:
            with metrics.store_failures.count_exceptions():
                receipt = await asyncio.shield(self.receipt)  # The batch is stored even if its sender disconnects.
            accepted, duplicates = receipt.accepted, receipt.duplicates
            for position, error in receipt.refused:
                rejected.append((self.positions[position], error))
                health.refused(self.batch.events[position].agent, error)
        metrics.count(self.batch.received, accepted, duplicates, len(rejected))
        answer = {
            "batch": self.number,
            "accepted": accepted,
            "duplicates": duplicates,
            "rejected": [{"index": index, "error": error} for index, error in sorted(rejected)],
        }
        if self.warnings:
            answer["warnings"] = [{"index": index, "warning": note.text} for index, note in self.warnings]
        return answer


async def authenticate(headers: Mapping[str, str]) -> Principal:
    """Tries every token header: SDKs differ, and in a push notification one may be meant for a gateway."""
    offered = [bearer(headers.get("authorization", "")), *map(headers.get, _PUSH_TOKEN_HEADERS)]
    refusal = Refused("Send an agent's token as 'Authorization: Bearer TOKEN'.", HTTPStatus.UNAUTHORIZED)
    for token in filter(None, offered):
        principal = await principal_of(token)
        if principal and principal.can("ingest"):
            return principal
        if principal:
            text = f"A token with the role {principal.role} cannot send events. Use an agent's token."
            refusal = Refused(text, FORBIDDEN)
        elif refusal.status != FORBIDDEN:
            refusal = Refused("The token is not known, or was revoked.", HTTPStatus.UNAUTHORIZED)
    raise refusal


def only_agent(principal: Principal) -> str | None:
    """The agent of events that name none: the token's, if it has just one."""
    return next(iter(principal.agents)) if principal.agents and len(principal.agents) == 1 else None


def _with_every_name(principal: Principal) -> Principal:
    """A token goes on reporting for a renamed agent, whichever of its names the sender uses."""
    renamed = names.load()
    return replace(principal, agents=frozenset(name for agent in principal.agents or () for name in renamed.all(agent)))


def _read_aside(data: bytes | str, agent: str | None) -> Incoming:
    """Another sender's push must win the GIL back dozens of times, so meanwhile it changes hands sooner."""
    if len(data) <= LARGE:
        return read_batch(data, agent=agent, limits=settings.LIMITS)
    with _reading_large:
        usual = sys.getswitchinterval()
        sys.setswitchinterval(_QUICK_SWITCH)
        try:
            return read_batch(data, agent=agent, limits=settings.LIMITS)
        finally:
            sys.setswitchinterval(usual)


async def submit(data: bytes | str, principal: Principal, received: Time, sender_clock: SenderClock) -> PendingBatch:
    """Parses a batch and queues it for the writer. Raises BadBatch."""
    agent = only_agent(principal)
    try:
        if len(data) <= _READ_INLINE:
            incoming = read_batch(data, agent=agent, limits=settings.LIMITS)
        else:
            incoming = await asyncio.to_thread(_read_aside, data, agent)
    except BadBatch as error:
        rates.spend(principal.sender, 1)
        health.refused(agent, str(error))
        raise
    rates.spend(principal.sender, len(incoming.events) + len(incoming.rejected))

    greeter = incoming.reporter.agent if incoming.reporter else None
    if not all(principal.covers(event.agent) for event in incoming.events) or (
        greeter and not principal.covers(greeter)
    ):
        principal = await in_thread(_with_every_name, principal)
    if incoming.reporter and greeter and principal.covers(greeter):
        health.greeted(greeter, incoming.reporter)
    events, positions, forbidden = [], [], []
    for position, event in zip(incoming.positions, incoming.events, strict=True):
        if principal.covers(event.agent):
            events.append(event)
            positions.append(position)
        else:
            forbidden.append((position, f"agent: this token may not report for {event.agent!r}"))
    for _, cause in incoming.rejected + forbidden:
        health.refused(agent, cause)
    if incomplete := {position: note.text for position, note in incoming.warnings if note.lost}:
        for position, event in zip(positions, events, strict=True):
            if position in incomplete:
                health.refused(event.agent, incomplete[position])

    offset = None if incoming.sent_at is None else sender_clock.measure(incoming.sent_at, received, len(data))
    for name, source in {(event.agent, event.source) for event in events}:
        health.heard(name, source, offset)
    batch = Batch(events, received=received, sender=principal.sender, offset=offset)
    receipt = asyncio.wrap_future(writer.submit(batch)) if events else None
    return PendingBatch(incoming.number, batch, positions, incoming.rejected, forbidden, incoming.warnings, receipt)
