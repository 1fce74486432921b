"""The customers of the example agents: a few stories at the start, then a calm flow of work."""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from a2a.client import Client
from a2a.helpers import get_artifact_text
from a2a.types import Task

from tasks.demo import calls
from tasks.demo.calls import Point, has_written
from tasks.demo.texts import COLLECTIONS

log = logging.getLogger(__name__)

# Agent, request, task type.
ERRANDS = (
    ("booking", "Book the trip to the trade fair", "trip"),
    ("researcher", "Research what competitors charge", "research"),
    ("indexer", "Rebuild the search index", "indexing"),
    ("orchestrator", "Prepare the quarterly market report", "report"),
    ("copywriter", "Draft the press release for the new season", "press release"),
    ("investigator", "Find out why sales fell in May", "investigation"),
)
NEXT_TRANSLATION = 120  # Seconds. A translation takes three minutes, so one always has a minute left.
REST = 45
CUT_WARRANTY = (4, 8)
PASTED_DRAFT = (1, 10)  # It then promises a refund, and has not reached its conditions.


class Stories:
    def __init__(self, agents: Mapping[str, Client], pace: float) -> None:
        self._agents, self._pace = agents, pace
        self._collections = itertools.cycle(COLLECTIONS)

    async def run(self, with_history: bool) -> None:
        flows = [self._repeat(self._translation)]
        flows += [self._repeat(partial(self._errand, *errand), 15 * n) for n, errand in enumerate(ERRANDS)]
        if with_history:
            flows += [_logged(story) for story in self._history()]
        await asyncio.gather(*flows)

    def _history(self) -> list[Awaitable[object]]:
        """Real runs of the agents, at high speed."""
        return [
            self._canceled_translation(),
            self._pasted_draft(),
            calls.start(self._agents["translator"], "Translate last month's release notes", "translation", speed=60),
            self._canceled("indexer", "Index the old archive", "indexing", (1, 3), "Wrong archive"),
            self._canceled("booking", "Book the trip to the summit", "trip", (1, 1), "Summit called off"),
            self._interrupted("researcher", "Research old suppliers", "research", (1, 2), "Over budget"),
            self._interrupted("orchestrator", "Prepare last year's report", "report", (1, 1), "Not needed"),
            # Nobody cancels this one but its budget.
            calls.start(self._agents["investigator"], "Find out why sales fell in April", "investigation", speed=5),
        ]

    async def _canceled(self, name: str, text: str, task_type: str, at: Point, reason: str) -> None:
        task = await calls.start(self._agents[name], text, task_type, speed=15, pause=at)
        await self._cancel(name, task, at, reason)

    async def _interrupted(self, name: str, text: str, task_type: str, at: Point, reason: str) -> None:
        """Slowly and with no pause, so that the cancel leaves work running."""
        await self._cancel(name, await calls.start(self._agents[name], text, task_type, speed=3), at, reason)

    async def _cancel(self, name: str, task: Task, at: Point, reason: str) -> None:
        await calls.until(self._agents[name], task.id, has_written(*at))
        await calls.cancel(self._agents[name], task.id, reason)

    async def _canceled_translation(self) -> None:
        task = await self._newsroom("old price list", speed=20, pause=CUT_WARRANTY)
        await self._cancel("translator", task, CUT_WARRANTY, "The source documents were out of date")

    async def _pasted_draft(self) -> None:
        """The customer copies a draft into another agent's prompt. Nothing but the text ties the two tasks."""
        copywriter, proofreader = self._agents["copywriter"], self._agents["proofreader"]
        request = "Draft the press release on opening hours"
        draft = await calls.start(copywriter, request, "press release", speed=10, pause=PASTED_DRAFT)
        draft = await calls.until(copywriter, draft.id, has_written(*PASTED_DRAFT))
        pasted = get_artifact_text(draft.artifacts[0], delimiter="")
        await calls.start(proofreader, f"Proofread this press release:\n\n{pasted}", "proofreading", speed=10)
        await calls.cancel(copywriter, draft.id, "Legal has not approved the offer")

    async def _newsroom(self, collection: str, speed: float = 1, pause: Point | None = None) -> Task:
        translator, summarizer, publisher = (self._agents[name] for name in ("translator", "summarizer", "publisher"))
        request = f"Translate the {collection} into French"
        task = await calls.start(translator, request, "translation", speed=speed, pause=pause)
        await calls.until(translator, task.id, has_written(3))
        summary = await calls.start(summarizer, f"Summarize the {collection}", "summary", speed=speed, on=[task])
        await calls.until(summarizer, summary.id)
        await calls.start(publisher, f"Write a newsletter on the {collection}", "newsletter", speed=speed, on=[summary])
        return task

    async def _translation(self) -> None:
        task = await self._newsroom(next(self._collections))
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(NEXT_TRANSLATION / self._pace):
                await calls.until(self._agents["translator"], task.id, every=1 / self._pace)

    async def _errand(self, name: str, text: str, task_type: str) -> None:
        task = await calls.start(self._agents[name], text, task_type)
        await calls.until(self._agents[name], task.id, every=2)
        await asyncio.sleep(REST / self._pace)

    async def _repeat(self, story: Callable[[], Awaitable[None]], delay: float = 0) -> None:
        await asyncio.sleep(delay / self._pace)
        while True:
            await _logged(story())
            await asyncio.sleep(1)


async def _logged(story: Awaitable[object]) -> None:
    try:
        await story
    except Exception as error:
        log.warning("A demo story broke off: %r", error)
