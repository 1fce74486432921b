"""The log as a file, and the way back."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

import msgspec
from django.conf import settings
from django.db.models import Q

from tasks.derived import derive
from tasks.derived.passages import matching
from tasks.eventlog import log
from tasks.eventlog.names import load as load_names
from tasks.models.agents import Agent
from tasks.models.log import EventRow, TaskRow
from tasks.models.snapshots import STUB
from tasks.rules import liveness
from tasks.rules.access import Principal
from tasks.rules.events import Event, Terms
from tasks.rules.names import Names
from tasks.rules.units import Time, rfc3339, to_time
from tasks.services import agent_lifecycle, agents, audit
from tasks.wire import erased
from tasks.wire.decoding import digest
from tasks.wire.errors import BadEvent
from tasks.wire.files.exports import AgentSettings, Header, Logged, write_line
from tasks.wire.files.keys import Keys
from tasks.wire.times import read_time

_RESTORED = "x"  # begins the key of an event that had none in the log that it came from
_ROWS_AT_ONCE = 50
_terms = msgspec.json.Decoder(Terms)


def export(principal: Principal, to: str) -> Iterator[bytes]:
    """The lines of an export. `to` says where they go, for the audit log."""
    principal.require("admin", every_agent=True)
    audit.log(principal, "log.export", to)
    return lines()


def lines() -> Iterator[bytes]:
    """In order of arrival, which settles ties in time. One query reads the log, so it is of one moment."""
    yield write_line(Header(1, has_limits=True))
    for agent in Agent.objects.order_by("name"):
        chosen = (agent.cancel_limit, agent.automatic_references, agent.match_text)
        yield write_line(
            AgentSettings(agent.name, *chosen, agent.name_history, agent.retired, agent.caller_path, agent.stall_limit)
        )
    columns = ("pk", "agent__name", "at", "source", "raw", "key", "terms", "task__quiet_since")
    rows = EventRow.objects.order_by("id").values_list(*columns)
    for pk, name, at, source, raw, key, terms, quiet_since in rows.iterator(_ROWS_AT_ONCE):
        if raw.startswith(STUB):  # Its task has been erased since that moment.
            raw = EventRow.objects.get(pk=pk).raw
        priced = _terms.decode(terms) if terms else None
        yield write_line(Logged(name, rfc3339(at), source, raw, key, priced, live=quiet_since is not None))


def count() -> int:
    return EventRow.objects.count()


def restore_agent(line: AgentSettings) -> None:
    """A setting that was chosen here stands: an old export must not undo it."""
    agent = agent_lifecycle.restore(line.agent, line.name_history or [], line.retired)
    for field in ("cancel_limit", "stall_limit", "automatic_references", "match_text"):
        if getattr(agent, field) == getattr(Agent(), field) != getattr(line, field):
            setattr(agent, field, getattr(line, field))
            agent.save(update_fields=[field])
            (matching if field == "match_text" else derive).mark_agent(agent)
    if line.caller_path and not agent.caller_path:
        agents.save(agent.name, caller_path=line.caller_path)


def restore_event(line: Logged, keys: Keys, names: Names, has_limits: bool) -> Event:
    """An export that does not tell its events' limits is read under today's."""
    at = _time(line.at)
    terms = line.terms or Terms()
    if not has_limits and terms.limits is None:
        terms.limits = settings.LIMITS.unusual
    # With no terms at all, the event would be given today's.
    event = log.restore(line.agent, at, line.source, line.raw, msgspec.json.encode(terms).decode())
    event.key = line.key or _RESTORED + keys.numbered(digest((names.first(line.agent), at, line.source, line.raw)))
    event.was_live = line.live
    return event


def _time(text: str) -> Time:
    """The first release could correct a time to before 1970. Recording gives such an event a possible one."""
    with suppress(ValueError):
        if (moment := datetime.fromisoformat(text)).tzinfo and to_time(moment) <= 0:
            return to_time(moment)
    if (at := read_time(text, "at", [])) is None:
        raise BadEvent("is missing", "at")
    return at


def already_here(events: Sequence[Event]) -> set[int]:
    """The positions of restored events whose originals, which have no key to collide with, are in this log."""
    by_task: dict[tuple[str, str | None], list[int]] = defaultdict(list)
    names = load_names()
    for position, event in enumerate(events):
        if event.key is not None and event.key.startswith(_RESTORED):
            by_task[names.current(event.agent), event.task_id].append(position)
    if not by_task:
        return set()
    rows = TaskRow.objects.filter(a2a_id__among={task_id for _, task_id in by_task if task_id is not None})
    tasks = {(agent, task_id): pk for agent, task_id, pk in rows.values_list("agent__name", "a2a_id", "pk")}

    found = set()
    for (agent, task_id), positions in by_task.items():
        if task_id is None:
            replies = {reply for position in positions if (reply := liveness.reply_id(events[position]))}
            paid = list(TaskRow.objects.filter(agent__name=agent, a2a_id__among=replies).values_list("pk", flat=True))
            originals = EventRow.objects.filter(Q(task=None) | Q(task__in=paid), agent__name=agent)
        elif (agent, task_id) in tasks:
            originals = EventRow.objects.filter(task=tasks[agent, task_id])
        else:
            continue
        originals = originals.filter(key=None, at__among={events[position].at for position in positions})
        copies = Counter(
            digest((names.first(agent), *row))
            for row in originals.values_list("at", "source", "raw").iterator(_ROWS_AT_ONCE)
        )
        for position in positions:
            event = events[position]
            identity, _, number = (event.key or "").removeprefix(_RESTORED).partition(".")
            if copies and identity not in copies:  # The original may have been erased since the export.
                identity = digest((names.first(agent), event.at, event.source, erased.erase(event)))
            if number.isdecimal() and int(number) <= copies[identity]:
                found.add(position)
    return found
