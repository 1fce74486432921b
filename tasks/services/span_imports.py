"""The part of an import that takes the spans in a Collector's file export."""

from collections import defaultdict
from collections.abc import Callable
from typing import Protocol

from django.conf import settings

from tasks import clock
from tasks.eventlog import health, names, spans
from tasks.queries import agents
from tasks.rules.events import FILE
from tasks.rules.refusals import Refused
from tasks.rules.spans import Span
from tasks.wire import otlp
from tasks.wire.errors import BadEvent, shown
from tasks.wire.files.entries import Entry

_NO_AGENT = "spans name no agent: give one, or set the resource's taskwake.agent or service.name"
_UNNAMED = "unknown_service"  # how an SDK begins the name of a service that has none


class Counts(Protocol):
    added: int
    duplicates: int
    refused: int
    incomplete: int


class SpanImport:
    """Counts the events that spans become, not the spans, most of which say nothing of spend."""

    def __init__(self, agent: str | None, counts: Counts, tell: Callable[[int, str], None]) -> None:
        self.agent, self.counts, self.tell = agent, counts, tell
        self.agents: set[str] = set()  # whose events or spans the file has held
        self.stored = 0
        self._batch: dict[str, list[Span]] = defaultdict(list)
        self._lines: dict[str, int] = {}  # of the batch's spans, by their keys
        self._line, self._began = 0, clock.now()
        self._skipped = False

    def add(self, entry: Entry) -> None:
        self._line = entry.line
        if not otlp.is_export(entry.value):
            if not self._skipped:
                self.tell(entry.line, "only traces are read, so this export is skipped (here and on later lines)")
            self._skipped = True
            return
        try:
            export = otlp.read_saved(entry.value, settings.LIMITS)
        except Refused as error:
            raise BadEvent(str(error)) from None
        causes = []
        for span, named, service in export:
            agent = self._agent_of(named, service)
            if span is None or agent is None:
                causes.append(otlp.NO_IDS if span is None else _NO_AGENT)
            else:
                self._batch[agent].append(span)
                self._lines[span.key] = entry.line
        self.counts.refused += len(causes)
        for cause in dict.fromkeys(causes):
            self.tell(entry.line, cause)

    def store(self) -> None:
        if not self._batch:
            return
        for name, sent in self._batch.items():
            agent = names.load().current(name)
            if agents.named(agent) is None:
                # A Collector hears from databases and proxies too, and they must not become agents.
                if not any(span.is_model or span.task_id or span.label for span in sent):
                    continue
                names.hold_agents([agent])
                if self.agent not in (None, agent):
                    self.tell(self._lines[sent[0].key], f"spans name their own agent, so {shown(agent)} was created")
            self.agents.add(agent)
            self._take(agent, sent)
        self._batch.clear()
        self._lines.clear()

    def finish(self) -> None:
        for agent in spans.awaiting_tasks(self.agents):  # The file may have brought their tasks.
            self._take(agent, [])
        if self._line:
            for agent in sorted(self.agents):
                if waiting := spans.count_waiting(agent, self._began):
                    text = f"model calls of {shown(agent)} that are not counted until their task is named: {waiting:,}"
                    self.tell(self._line, text)

    def _agent_of(self, named: str | None, service: str | None) -> str | None:
        if named and named.strip():
            return named
        if not service or not service.strip() or service.startswith(_UNNAMED):
            return self.agent
        return service

    def _take(self, agent: str, sent: list[Span]) -> None:
        taken = spans.take(agent, sent, clock.now(), FILE)
        self.stored += taken.stored
        self.counts.added += taken.added
        self.counts.duplicates += taken.duplicates
        self.counts.refused += len(taken.refused)
        for cause in taken.refused:
            self.tell(self._line, cause)
        if taken.problems:
            health.flush()  # A command has no background job to do it.
        if sent:
            self.counts.incomplete += len(taken.problems)
            for key, cause in taken.problems:
                self.tell(self._lines.get(key, self._line), cause)
