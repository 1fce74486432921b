"""The stored form of an erased event: its facts without their content, which still give the same figures."""

import msgspec
from msgspec.structs import replace

from tasks.rules.events import Artifact, Body, Chunk, Event, Message, Snapshot
from tasks.rules.units import Time
from tasks.wire.errors import BadEvent

PREFIX = '["erased",'  # An array, which no event that was sent can be.


class _Facts(msgspec.Struct, omit_defaults=True):
    body: Body
    carried: tuple[Body, ...] = ()
    task_id: str | None = None
    context_id: str | None = None
    id: str | None = None
    time: Time | None = None
    digest: str | None = None


_decode = msgspec.json.Decoder(tuple[str, _Facts]).decode


def erase(event: Event) -> str:
    carried = tuple(map(_without_content, event.carried))
    facts = _Facts(
        _without_content(event.body), carried, event.task_id, event.context_id, event.id, event.time, event.digest
    )
    return msgspec.json.encode(("erased", facts)).decode()


def emptied(event: Event) -> Event:
    """The timed event as the log gives it back once it is erased."""
    empty = read_erased(erase(event), event.agent, event.source)
    empty.at, empty.terms = event.at, event.terms
    return empty


def read_erased(raw: str, agent: str, source: str) -> Event:
    try:
        _, facts = _decode(raw)
    except msgspec.DecodeError as error:
        raise BadEvent(str(error), "erased") from None
    return Event(agent=agent, source=source, raw=raw.encode(), **msgspec.structs.asdict(facts))


def _without_content(fact: Body) -> Body:
    match fact:
        case Chunk():
            return replace(fact, artifact=_hollow(fact.artifact))
        case Snapshot():
            return replace(fact, artifacts=[_hollow(artifact) for artifact in fact.artifacts])
        case Message():
            return replace(fact, text="", data="", filenames=[])
    return fact


def _hollow(artifact: Artifact) -> Artifact:
    return replace(artifact, parts=[])
