"""The two loops: one finds incidents, the other delivers their alerts."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

from tasks.alerts import sending
from tasks.models.alerts import Delivery
from tasks.store.alerting import alerts, incidents
from tasks.store.base import leases
from tasks.store.base.bell import wait
from tasks.store.base.threads import in_thread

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
    busy: set[int] = set()

    async def try_once(delivery: Delivery, freed: asyncio.Event) -> None:
        try:
            problem = await asyncio.get_running_loop().run_in_executor(_senders, sending.send, delivery)
        except Exception as error:
            logger.error("Sending an alert failed", extra={"error": type(error).__name__})  # Its text may hold the URL.
            problem = "It could not be sent."
        await in_thread(alerts.finish, delivery, problem)
        busy.discard(delivery.destination_id)
        freed.set()

    with alerts.bell.listen() as rung:
        async with asyncio.TaskGroup() as tries:
            while True:
                for delivery in await in_thread(alerts.claim, _AT_ONCE - len(busy), list(busy)):
                    busy.add(delivery.destination_id)
                    tries.create_task(try_once(delivery, rung))
                await wait(rung, 1.0)
