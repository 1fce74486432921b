"""Imports a file of events or spans, a bounded batch at a time."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from tasks.db.scratch import Scratch
from tasks.eventlog import names
from tasks.eventlog.record import Batch, record
from tasks.queries.agents import as_typed
from tasks.rules.access import Principal
from tasks.rules.events import FILE, Event, Message
from tasks.services import audit, tracking
from tasks.services import exports as export_service
from tasks.services.span_imports import SpanImport
from tasks.services.validation import checked_name
from tasks.wire import otlp
from tasks.wire.errors import BadEvent, Note
from tasks.wire.events import event_of
from tasks.wire.files import exports
from tasks.wire.files.entries import Entries, Entry
from tasks.wire.files.exchanges import Exchanges, is_request
from tasks.wire.files.keys import Keys
from tasks.wire.text import clean

Tell: TypeAlias = Callable[[int, str], None]  # a line, and what is to be said about it

BLOCK = 256 * 1024  # a good size to read a file in
_MOST_MESSAGES = 100  # kept for one upload
_BATCH_EVENTS = 1_000
_BATCH_BYTES = 2 * 1024 * 1024
_MOST_REFUSED_IN_A_ROW = 100_000


@dataclass(slots=True)
class Imported:
    added: int = 0
    duplicates: int = 0
    refused: int = 0
    incomplete: int = 0  # read, but without a bad optional part

    @property
    def clean(self) -> bool:
        return not self.refused and not self.incomplete

    def __str__(self) -> str:
        counts = f"{self.added:,} added, {self.duplicates:,} already stored, {self.refused:,} refused"
        return f"{counts}, {self.incomplete:,} read only in part" if self.incomplete else counts


@dataclass
class Upload:
    """How the import of an uploaded file went."""

    name: str
    imported: Imported = field(default_factory=Imported)
    messages: list[tuple[int, str]] = field(default_factory=list)  # each with its line
    more: int = 0  # messages that were not kept

    def tell(self, line: int, text: str) -> None:
        if len(self.messages) < _MOST_MESSAGES:
            self.messages.append((line, text))
        else:
            self.more += 1


def import_file(
    principal: Principal, name: str, chunks: Iterable[bytes], agent: str | None, tell: Tell, trusted: bool = False
) -> Imported:
    """`agent` is for events that name none. Only a `trusted` file may be an export, which can hold decisions."""
    principal.require("admin", every_agent=True)
    agent = None if agent is None else checked_name(as_typed(agent), "agent")
    with closing(Scratch()) as memory:
        job = _Import(Entries(chunks, settings.LIMITS), Keys(memory), agent, tell, trusted)
        try:
            return job.run()
        finally:  # The batches before an interruption stay stored, so they are logged too.
            # Without adding an event, an export can change agents' settings, and a span can wait for its task.
            if job.result.added or trusted or job.spans.stored:
                audit.log(principal, "file.import", name, str(job.result))


def import_upload(principal: Principal, file: UploadedFile, agent: str | None) -> Upload:
    upload = Upload(clean(file.name or "file"))
    file.seek(0)
    upload.imported = import_file(principal, upload.name, iter(lambda: file.read(BLOCK), b""), agent, upload.tell)
    return upload


class _Import:
    def __init__(self, entries: Entries, keys: Keys, agent: str | None, tell: Tell, trusted: bool) -> None:
        self.entries, self.keys, self.agent, self.tell, self.trusted = entries, keys, agent, tell, trusted
        self.limits = entries.limits
        self.result = Imported()
        self.waiting: list[tuple[int, Event]] = []
        self.size = 0
        self.has_limits = False  # as the header of an export says
        self.assumed: set[str] = set()
        self.names = names.load()
        self.exchanges = Exchanges(agent, self._take_request)
        self.spans = SpanImport(agent, self.result, tell)

    def run(self) -> Imported:
        in_a_row = 0
        for entry in self.entries:
            if not self.trusted and exports.is_export_line(entry.value):
                self._refuse(entry.line, "this is an export, which only the ingest command restores")
                break
            try:
                self._take(entry)
                in_a_row = 0
            except BadEvent as error:
                self._refuse(entry.line, f"{error}. {entry.advice}" if self._is_news(entry.advice) else str(error))
                self.exchanges.reply(entry.value, None)
                in_a_row += 1
            if in_a_row == _MOST_REFUSED_IN_A_ROW:
                self.tell(entry.line, f"stopped at the limit of {in_a_row:,} refusals in a row; the rest was not read")
                break
            if len(self.waiting) >= _BATCH_EVENTS or self.size >= _BATCH_BYTES:
                self._store()
        self.exchanges.finish()
        self._store()
        self.spans.finish()
        return self.result

    def _take(self, entry: Entry) -> None:
        if entry.error is not None:
            raise entry.error
        if otlp.is_export(entry.value) or otlp.is_other_signal(entry.value):
            self.spans.add(entry)
            self.size += len(entry.raw)
            return
        if exports.is_export_line(entry.value):
            if event := self._restore(entry):
                self._keep(entry, event)
        elif is_request(entry.value):
            self._tell_once(entry.line, self.exchanges.request(entry))
        else:
            self.exchanges.reply(entry.value, self._read(entry))

    def _take_request(self, entry: Entry) -> None:
        """It may be that of an earlier line than the one being read."""
        try:
            self._take(entry)
        except BadEvent as error:
            self._refuse(entry.line, str(error))

    def _keep(self, entry: Entry, event: Event) -> None:
        self.waiting.append((entry.line, event))
        self.size += len(entry.raw)

    def _is_news(self, text: str | None) -> bool:
        if not text or text in self.assumed:
            return False
        self.assumed.add(text)
        return True

    def _tell_once(self, line: int, text: str | None) -> None:
        if self._is_news(text):
            self.tell(line, f"{text} (here and on later lines)")

    def _read(self, entry: Entry) -> Event:
        notes: list[Note] = []
        event = event_of(entry.value, entry.raw, FILE, self.agent, self.limits, False, notes)
        if event.task_id is None and type(event.body) is Message and event.body.references:
            self._tell_once(entry.line, "message: it has no taskId, so its references count for no task")
        for note in notes:
            (self.tell if note.lost else self._tell_once)(entry.line, note.text)
        self.result.incomplete += any(note.lost for note in notes)
        event.agent = self.names.first(event.agent)  # Keys are made from it, and must outlive a rename.
        if self.keys.give(event, may_anchor=not any(note.once_refused for note in notes)):
            self._keep(entry, event)
        else:
            self.result.duplicates += 1
        return event

    def _restore(self, entry: Entry) -> Event | None:
        line = exports.read_line(entry.value)
        if isinstance(line, exports.Logged):
            return export_service.restore_event(line, self.keys, self.names, self.has_limits)
        if isinstance(line, exports.AgentSettings):
            export_service.restore_agent(line)
            self.names = names.load()
        else:  # Quoting an event can double its size.
            self.has_limits = line.has_limits
            self.entries.limits = replace(self.limits, bytes=2 * self.limits.bytes + BLOCK)
        return None

    def _store(self) -> None:
        self._store_events()  # First, since a span's label counts only once its task is known.
        self.spans.store()

    def _store_events(self) -> None:
        waiting, self.waiting, self.size = self.waiting, [], 0
        if here := export_service.already_here([event for _, event in waiting]):
            self.result.duplicates += len(here)
            waiting = [item for position, item in enumerate(waiting) if position not in here]
        if not waiting:
            return
        events = [event for _, event in waiting]
        receipt = record(Batch(events, sender=FILE))
        tracking.restore_tracking(events)
        self.spans.agents.update(event.agent for event in events)
        self.result.added += receipt.accepted
        self.result.duplicates += receipt.duplicates
        for position, error in receipt.refused:
            self._refuse(waiting[position][0], error)

    def _refuse(self, line: int, error: str) -> None:
        self.result.refused += 1
        self.tell(line, error)
