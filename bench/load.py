"""The load of the speed targets: events of about 350 bytes with random ids, ten to a task, 200 tasks live at once."""

import random
from datetime import UTC, datetime, timedelta
from itertools import islice

import msgspec

from tests.support import events as ev

LIVE = 200
BATCH = 100
IN_FLIGHT = 8
EVENTS_A_TASK = 10
_APART = timedelta(microseconds=20)
_WORDS = "the agent reports each part of a long document as soon as it has been translated and checked "
_REQUESTS = ("Translate the contract", "Summarize the minutes", "Index the catalogue", "Proofread the manual")


def events(count, mixed=False, seed=0, until=None, delegating=False):
    """`mixed` reports tokens to be priced, adds a cancel to one task in ten, and makes one in three rest on another.

    `delegating` makes one task in ten delegate to another, which is one more event.
    """
    rng, recent = random.Random(seed), []
    moment = (until or datetime.now(UTC)) - _APART * count * 1.1

    def new_id():
        digits = rng.randbytes(16).hex()
        return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"

    def life():
        task_id, context, artifact = new_id(), new_id(), new_id()
        references = [rng.choice(recent)] if mixed and recent and rng.random() < 1 / 3 else []
        canceled = mixed and rng.random() < 0.1
        delegate = rng.choice(recent) if delegating and recent and rng.random() < 0.1 else None
        recent[:] = [*recent[-LIVE:], task_id]
        if references:
            text = f"{rng.choice(_REQUESTS)} of order {rng.randrange(10**9):09}"
            yield ev.task(task_id, text=text, references=references, context=context)
        else:
            yield _status(task_id, context, "working")
        if delegate:
            yield ev.delegated(task_id, delegate)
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

    waiting = (life() for _ in range(count // EVENTS_A_TASK))
    live = list(islice(waiting, LIVE))
    while live:
        slot = rng.randrange(len(live))
        if (event := next(live[slot], None)) is None:
            live[slot : slot + 1] = islice(waiting, 1)
            continue
        moment += _APART
        time = ev.stamp(moment)
        if "statusUpdate" in event:
            event["statusUpdate"]["status"]["timestamp"] = time
        yield {"id": new_id(), "time": time, **event}


def batches(count, mixed=False, seed=0):
    return batched(events(count, mixed, seed))


def batched(events, size=BATCH):
    """Each batch as the text of one WebSocket message."""
    source, number = iter(events), 0
    while some := list(islice(source, size)):
        number += 1
        yield msgspec.json.encode({"batch": number, "events": some}).decode()


def _status(task_id, context, state):
    status = ev.status(task_id, state)
    status["statusUpdate"]["contextId"] = context
    return status
