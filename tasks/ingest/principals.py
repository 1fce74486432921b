"""Checks tokens for the event loop. Requests that arrive during one query share the next."""

import asyncio
from weakref import WeakKeyDictionary

from tasks.db.threads import in_thread
from tasks.rules.access import Principal
from tasks.services.tokens import principals_of_tokens


class _Checks:
    """Nothing is cached. A query begins after each of its requests arrived, so it sees every earlier revocation."""

    def __init__(self) -> None:
        self.tokens: set[str] = set()  # for the next query
        self.latest: asyncio.Task[dict[str, Principal]] | None = None

    async def check(self, token: str) -> Principal | None:
        if self.latest is None or not self.tokens:
            self.latest = asyncio.create_task(self._ask(after=self.latest))
        self.tokens.add(token)
        return (await asyncio.shield(self.latest)).get(token)

    async def _ask(self, after: asyncio.Task[dict[str, Principal]] | None) -> dict[str, Principal]:
        if after is not None and not after.done():
            await asyncio.wait([after])
        del after  # or a failure's traceback would keep every earlier one
        tokens, self.tokens = self.tokens, set()
        return await in_thread(principals_of_tokens, tokens)


_checks: WeakKeyDictionary[asyncio.AbstractEventLoop, _Checks] = WeakKeyDictionary()


async def principal_of(token: str) -> Principal | None:
    return await _checks.setdefault(asyncio.get_running_loop(), _Checks()).check(token)
