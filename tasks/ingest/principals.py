"""Checks tokens for the event loop. Requests that arrive together share one query."""

import asyncio
from weakref import WeakKeyDictionary

from tasks.db.threads import in_thread
from tasks.rules.access import Principal
from tasks.services.tokens import principals_of_tokens


class _Round:
    """Nothing is cached. The query begins after each of its requests arrived, so it sees every earlier revocation."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.tokens: set[str] = set()
        self.found = loop.create_task(self._ask(loop))

    async def _ask(self, loop: asyncio.AbstractEventLoop) -> dict[str, Principal]:
        del _open[loop]
        return await in_thread(principals_of_tokens, self.tokens)


_open: WeakKeyDictionary[asyncio.AbstractEventLoop, _Round] = WeakKeyDictionary()


async def principal_of(token: str) -> Principal | None:
    loop = asyncio.get_running_loop()
    if (round := _open.get(loop)) is None:
        round = _open[loop] = _Round(loop)
    round.tokens.add(token)
    return (await asyncio.shield(round.found)).get(token)
