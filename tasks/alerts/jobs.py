"""The two loops: one finds incidents, the other delivers their alerts."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

from tasks.alerts import incidents, sending
from tasks.db import leases
from tasks.db.threads import in_thread
from tasks.db.wakeup import wait
from tasks.models.alerts import Delivery
from tasks.services import alerts

logger = logging.getLogger(__name__)

_AT_ONCE = 8  # destinations
_senders = ThreadPoolExecutor(_AT_ONCE, thread_name_prefix="alert")


async def watch() -> None:
    owner = leases.new_owner()
    while True:
        if await in_thread(leases.hold, ["alerts"], owner):
            await in_thread(incidents.scan)
        await asyncio.sleep(leases.RENEW_SECONDS)


async def deliver() -> None:
    """One at a time for each destination, so that one that hangs holds up no other."""
    busy: set[int | None] = set()

    async def try_once(delivery: Delivery, freed: asyncio.Event) -> None:
        try:
            problem = await asyncio.get_running_loop().run_in_executor(_senders, sending.send, delivery)
        except Exception as error:
            logger.error("Sending an alert failed", extra={"error": type(error).__name__})  # Its text may hold the URL.
            problem = "It could not be sent."
        await in_thread(alerts.finish, delivery, problem)
        busy.discard(delivery.destination_id)
        freed.set()

    with alerts.wakeup.listen() as woken:
        async with asyncio.TaskGroup() as tries:
            while True:
                for delivery in await in_thread(alerts.claim, _AT_ONCE - len(busy), list(busy)):
                    busy.add(delivery.destination_id)
                    tries.create_task(try_once(delivery, woken))
                await wait(woken, 1.0)
