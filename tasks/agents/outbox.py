"""The job that sends what is in the outbox."""

import asyncio
import logging
import time
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from django.db import Error as DatabaseError

from tasks.agents import jobs
from tasks.agents.sending import is_reachable, send_cancel, send_message
from tasks.db import leases, wakeup
from tasks.db.threads import in_thread
from tasks.models.outbox import CANCEL, Result
from tasks.services import cancels, dispatch
from tasks.services.dispatch import Claim

if TYPE_CHECKING:
    from tasks.agents.client import Client

log = logging.getLogger(__name__)

IN_FLIGHT = 64  # for each agent, so that one that hangs holds up only itself
_CHECK_SECONDS = 0.4
_CONFIRM_SECONDS = 3
_PAUSE_SECONDS = 0.02  # lets several finished calls be replaced in one round


async def run() -> None:
    await _note_undelivered()
    sender, confirmed = _Sender(), time.monotonic()
    try:
        with cancels.wakeup.listen() as woken:
            while True:
                await sender.start_what_is_due(woken)
                if time.monotonic() - confirmed > _CONFIRM_SECONDS:
                    await _confirm_late()
                    confirmed = time.monotonic()
                await _conclude_messages()
                await asyncio.sleep(_PAUSE_SECONDS)
                await wakeup.wait(woken, _CHECK_SECONDS)
    finally:
        await sender.release()


class _Sender:
    def __init__(self) -> None:
        self._owner = leases.new_owner()
        self._renewed: float | None = None
        self._in_flight: dict[asyncio.Task[None], int] = {}  # and to which agent
        self._clients: dict[object, Client] = {}

    async def start_what_is_due(self, woken: asyncio.Event) -> None:
        for task in [task for task in self._in_flight if task.done()]:
            del self._in_flight[task]
            task.result()
        if not await in_thread(dispatch.has_work):
            if not self._in_flight:
                await self.release()
            return
        new_client = await jobs.client_class()
        if self._renewed is None or time.monotonic() - self._renewed > leases.RENEW_SECONDS:
            self._renewed = time.monotonic()
            await in_thread(leases.hold, [f"outbox:{self._owner}"], self._owner)
        for claim in await in_thread(dispatch.claim, self._owner, Counter(self._in_flight.values()), IN_FLIGHT):
            if (key := jobs.client_key(claim.agent)) not in self._clients:
                self._clients[key] = new_client(claim.agent)
            task = asyncio.create_task(_send(claim, self._clients[key]))
            task.add_done_callback(lambda _: woken.set())
            self._in_flight[task] = claim.agent.pk

    async def release(self) -> None:
        await jobs.stop(self._in_flight)
        while self._clients:
            await self._clients.popitem()[1].close()
        if self._renewed is not None:
            self._renewed = None
            with suppress(DatabaseError):  # Then it lapses.
                await in_thread(leases.release, self._owner)


async def _send(claim: Claim, client: "Client") -> None:
    try:
        if await is_reachable(claim, client):
            await (send_cancel if claim.attempt.purpose == CANCEL else send_message)(claim, client)
        if client.pause.left:
            await in_thread(dispatch.postpone, claim.attempt, client.pause.left)
    except DatabaseError:
        raise  # The job starts again as another owner, and finds its claims in doubt.
    except Exception:
        log.exception("Sending a request failed", extra={"agent": claim.agent.name})
        detail = "The dashboard failed while sending it; its log says why."
        await in_thread(dispatch.finish, claim.attempt, Result.NO_ANSWER, detail)


async def _note_undelivered() -> None:
    try:
        await in_thread(dispatch.note_undelivered)
    except DatabaseError:
        raise
    except Exception:  # It is tried again at the next start, and must not keep cancels from going out.
        log.exception("Noting the cancels that were never delivered failed")


async def _confirm_late() -> None:
    try:
        await in_thread(dispatch.confirm_late)
    except Exception:  # It must not keep cancels from going out.
        log.exception("Looking for the tasks of unconfirmed messages failed")


async def _conclude_messages() -> None:
    for pk in await in_thread(dispatch.ended_messages):
        try:
            await in_thread(dispatch.conclude_message, pk)
        except Exception:  # It is tried again, and must not keep cancels from going out.
            log.exception("Recording the end of a started task failed")
