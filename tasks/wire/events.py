"""One event, from its JSON text."""

from functools import partial
from typing import Any

from msgspec.structs import replace

from tasks.rules.bundles import parts_of
from tasks.rules.events import Artifact, Body, Call, CallsSeen, Chunk, Event, Message, Snapshot, Spend, Status
from tasks.wire import a2a, callers, own
from tasks.wire.decoding import digest
from tasks.wire.delegations import delegations
from tasks.wire.envelopes import unwrap
from tasks.wire.errors import BadEvent, Note
from tasks.wire.fields import Object, as_name, optional_name, read_name, read_object
from tasks.wire.limits import Limits
from tasks.wire.long_lists import LongList
from tasks.wire.sparing import decode_sparingly
from tasks.wire.text import clean
from tasks.wire.times import read_time
from tasks.wire.usage.figures import within

_LATER = (Call, CallsSeen)


def read_event(
    raw: bytes,
    *,
    source: str,
    agent: str | None,
    limits: Limits,
    trusted: bool = False,
    notes: list[Note] | None = None,
) -> Event:
    """`agent` is for an event that names none. `notes` gets what was left out of the event, or assumed about it."""
    return event_of(decode_sparingly(raw, limits), raw, source, agent, limits, trusted, [] if notes is None else notes)


def event_of(
    value: Any, raw: bytes, source: str, agent: str | None, limits: Limits, trusted: bool, notes: list[Note]
) -> Event:
    """`read_event` for a caller that has already decoded `raw`."""
    outer, kind, content = unwrap(value)
    if kind == "decision" and not trusted:
        raise BadEvent("only an operator decides, so it is read from an export alone", kind)
    if kind == "taskNotFound" and not trusted:
        raise BadEvent("only the dashboard asks an agent, so it is read from an export alone", kind)
    task_id: str | None
    try:
        fields = read_object(content)
        if kind == "message":
            task_id = optional_name(fields, "taskId", limits)
        else:
            task_id = read_name(fields, "id" if kind == "task" else "taskId", limits)
        context_id = optional_name(fields, "contextId", limits)
        if reader := a2a.READERS.get(kind):
            body, carried = reader(fields, limits, notes)
            metadata = _metadata(kind, fields)
        else:
            read = own.READERS.get(kind) or own.TRUSTED_READERS[kind]
            body, carried, metadata = read(fields, limits, notes), [], None
    except BadEvent as error:
        raise error.within(kind) from None

    if type(body) is Message and outer.get("savedRequest") is True and outer.get("time") is None:
        body = replace(body, sent_earlier=True)
    inferred = delegations(fields, limits) if reader else []
    event = Event(
        agent=optional_name(outer, "agent", limits) or _default_agent(agent, limits),
        task_id=task_id,
        body=body,
        raw=raw,
        source=source,
        carried=(*carried, *inferred),
        inferred=len(inferred),
        metadata=metadata,
        context_id=context_id,
        id=optional_name(outer, "id", limits),
        time=read_time(outer.get("time"), "time", notes),
    )
    if "caller" in outer or "traceId" in outer:
        event.caller, event.trace_id = callers.read_caller(outer, notes), callers.read_trace_id(outer, notes)
    if type(body) is Snapshot or (type(body) is Status and body.timestamp is not None):
        event.digest = digest((*stable_facts(event), event.metadata))
    return event


def stable_facts(event: Event) -> tuple[Body, list[Body]]:
    """The event's facts without what later releases learnt to read.

    Duplicates are found by stored digests of these, so they must not change from one release to the next.
    """
    carried = event.carried[: len(event.carried) - event.inferred]
    return _as_first_released(event.body), [_as_first_released(fact) for fact in carried if type(fact) not in _LATER]


def _as_first_released(fact: Body) -> Body:
    if type(fact) is Message:
        return replace(fact, data="", tool_call=False, has_files=False, filenames=[], own_length=0, sent_earlier=False)
    if type(fact) is Spend:
        return replace(fact, provider=None, host=None, separate_call=False)
    if type(fact) is Snapshot:
        return replace(fact, message_id=None, artifacts=[_unbundled(artifact) for artifact in fact.artifacts])
    return replace(fact, artifact=_unbundled(fact.artifact)) if type(fact) is Chunk else fact


def _unbundled(artifact: Artifact) -> Artifact:
    if not any(part.layout for part in artifact.parts):
        return artifact
    return replace(artifact, parts=LongList([partial(parts_of, part) for part in artifact.parts]))


def _metadata(kind: str, body: Object) -> Object | None:
    """An update's metadata, merged over its artifact's or message's. Some SDK helpers can set only those."""
    outer = within(body, "metadata")
    if kind == "artifactUpdate":
        return within(body["artifact"], "metadata") | outer or None
    if kind == "statusUpdate":
        return within(within(within(body, "status"), "message"), "metadata") | outer or None
    return outer or None


def _default_agent(agent: str | None, limits: Limits) -> str:
    if agent and agent.isascii() and "\0" not in agent and len(agent) <= limits.name:
        return agent
    name = as_name(agent, "agent", limits)
    if name is None:
        raise BadEvent("is missing, and no default agent was given", "agent")
    return clean(name)
