"""Tells open sockets that their principal has lost its rights. The database is asked, so it works across processes."""

import asyncio
import logging
from collections.abc import Collection
from weakref import WeakKeyDictionary

from django.contrib.sessions.models import Session
from django.db import Error
from django.utils import timezone

from tasks.db.threads import in_thread
from tasks.models.access import Person
from tasks.queries.access import live_tokens
from tasks.rules.access import Principal
from tasks.services.people import person_principal
from tasks.services.tokens import token_principal

ASK_EVERY = 1.0  # seconds
logger = logging.getLogger(__name__)


def lapsed(principals: Collection[Principal]) -> set[Principal]:
    """Those that were revoked, have signed out, or no longer have the same role and agents."""

    def ids(kind: str) -> set[int]:
        return {int(p.sender.removeprefix(kind)) for p in principals if p.sender.startswith(kind)}

    current = {token_principal(token) for token in live_tokens().filter(pk__in=ids("token:"))}
    active = Person.objects.select_related("user").filter(pk__in=ids("person:"), user__is_active=True)
    people = {f"person:{person.pk}": person for person in active}
    sessions = Session.objects.filter(pk__in={p.session for p in principals if p.session})
    open_sessions = set(sessions.filter(expire_date__gt=timezone.now()).values_list("pk", flat=True))
    for principal in principals:
        if principal.session in open_sessions and principal.sender in people:
            current.add(person_principal(people[principal.sender], principal.session))
    return set(principals) - current


class _Watch:
    """One round of questions serves every socket of an event loop."""

    def __init__(self) -> None:
        self.waiting: dict[asyncio.Event, Principal] = {}
        self.asking: asyncio.Task[None] | None = None

    async def wait(self, principal: Principal) -> None:
        event = asyncio.Event()
        self.waiting[event] = principal
        self.asking = self.asking or asyncio.create_task(self._ask())
        try:
            await event.wait()
        finally:
            del self.waiting[event]
            if not self.waiting:
                self.asking.cancel()
                self.asking = None

    async def _ask(self) -> None:
        while True:
            await asyncio.sleep(ASK_EVERY)
            try:
                gone = await in_thread(lapsed, set(self.waiting.values()))
            except Error as error:  # without the database a socket can neither read nor write
                logger.warning("Could not look for revoked access: %s", error)
                continue
            for event, principal in self.waiting.items():
                if principal in gone:
                    event.set()


_watches: WeakKeyDictionary[asyncio.AbstractEventLoop, _Watch] = WeakKeyDictionary()


async def until_revoked(principal: Principal) -> None:
    """Returns about a second after the principal lapses. Cancel it when the socket closes."""
    await _watches.setdefault(asyncio.get_running_loop(), _Watch()).wait(principal)
