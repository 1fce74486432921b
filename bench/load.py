"""The load of the speed targets: events of about 350 bytes with random ids, ten to a task, 200 tasks live at once."""

import json
import random
import uuid
from datetime import UTC, datetime, timedelta
from itertools import islice

from tests.support import events as ev

LIVE = 200
BATCH = 100
IN_FLIGHT = 8
_WORDS = "the agent reports each part of a long document as soon as it has been translated and checked "


def events(count, mixed=False, seed=0):
    """`mixed` cancels one task in ten, makes one in three reference another, and reports tokens to be priced."""
    rng = random.Random(seed)
    start, recent = datetime.now(UTC) - timedelta(microseconds=20 * count), []

    def new_id():
        return str(uuid.UUID(int=rng.getrandbits(128), version=4))

    def life():
        task_id, context, artifact = new_id(), new_id(), new_id()
        references = [rng.choice(recent)] if mixed and recent and rng.random() < 1 / 3 else []
        canceled = mixed and rng.random() < 0.1
        recent[:] = [*recent[-LIVE:], task_id]
        yield (
            ev.task(task_id, references=references, context=context)
            if references
            else _status(task_id, context, "working")
        )
        for part in range(6):
            chunk = ev.chunk(task_id, artifact, _WORDS, append=part > 0, last=part == 5 and not canceled)
            chunk["artifactUpdate"]["contextId"] = context
            yield chunk
            if canceled and part == 3:
                yield ev.cancel_request(task_id, by="operator", reason="No longer needed")
            if part in (1, 4):
                tokens = {"input": rng.randrange(200, 4000), "output": rng.randrange(50, 800)}
                yield ev.spend(task_id, None if mixed else "0.0125", model="gpt-4o-mini", tokens=tokens)
        yield _status(task_id, context, "canceled" if canceled else "completed")

    lives = [life() for _ in range(LIVE)]
    for number in range(count):
        slot = rng.randrange(LIVE)
        if (event := next(lives[slot], None)) is None:
            lives[slot] = life()
            event = next(lives[slot])
        time = ev.stamp(start + timedelta(microseconds=20 * number))
        if "statusUpdate" in event:
            event["statusUpdate"]["status"]["timestamp"] = time
        yield {"id": new_id(), "time": time, **event}


def batches(count, mixed=False, seed=0):
    """Each as the text of one WebSocket message."""
    source, number = events(count, mixed, seed), 0
    while some := list(islice(source, BATCH)):
        number += 1
        yield json.dumps({"batch": number, "events": some}, separators=(",", ":"))


def _status(task_id, context, state):
    status = ev.status(task_id, state)
    status["statusUpdate"]["contextId"] = context
    return status
