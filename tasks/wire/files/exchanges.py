"""Saved JSON-RPC requests. Often only the request has a task's input and references, and only the reply its id."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from tasks.rules.events import Event
from tasks.wire.decoding import digest
from tasks.wire.envelopes import BODIES
from tasks.wire.errors import BadEvent, shown
from tasks.wire.fields import Object, letters, read_object
from tasks.wire.files.entries import Entry

_SENDS = {"messagesend", "messagestream", "sendmessage", "sendstreamingmessage"}
_CANCELS = {"taskscancel", "canceltask"}
# They change no task, so their replies say all.
_QUESTIONS = {"tasksget", "gettask", "taskslist", "listtasks", "tasksresubscribe", "subscribetotask"}
_SETTINGS = ("pushnotification", "extendedcard", "agentcard")
_MOST_WAITING = 10_000
_MOST_BYTES = 64 * 2**20
_UNANSWERED = "a request whose task is not known: save its reply, with the same JSON-RPC id, after it in the same file"

_encode = msgspec.json.Encoder(enc_hook=float).encode


class _Sent(NamedTuple):
    line: int
    size: int
    beside: Object  # its `agent` and `time`
    message: Object


def is_request(value: Any) -> bool:
    """A log may name the method beside a reply too."""
    named = type(value) is dict and type(value.get("method")) is str and ("jsonrpc" in value or "params" in value)
    return named and not any(value.get(key) is not None for key in ("result", "error", *BODIES))


class Exchanges:
    """Turns the requests of one file into events, which it gives to `take`. One that is of no use is an error."""

    def __init__(self, agent: str | None, take: Callable[[Entry], None]) -> None:
        self._agent, self._take = agent, take
        self._waiting: dict[tuple[str, str], _Sent] = {}
        self._size = 0

    def request(self, entry: Entry) -> str | None:
        """Returns why it was skipped, if that is worth saying."""
        value = entry.value
        method, key = letters(value["method"].replace("/", "")), self._key(value.get("agent"), value)
        self._give_up(key)  # A client that uses an id again has stopped waiting for it.
        params = read_object(value["params"]) if type(value.get("params")) is dict else {}
        beside = {name: value[name] for name in ("agent", "time") if value.get(name) is not None}
        if method in _SENDS:
            if type(message := params.get("message")) is not dict:
                raise BadEvent("must be an object", "params.message")
            self._waiting[key] = _Sent(entry.line, len(entry.raw), beside, read_object(message))
            self._size += len(entry.raw)
            while len(self._waiting) > _MOST_WAITING or (self._size > _MOST_BYTES and len(self._waiting) > 1):
                self._give_up(next(iter(self._waiting)))
        elif method in _CANCELS:
            if "time" not in beside:
                return 'a cancel request with no "time" beside its "method" was skipped, since it cannot be placed'
            self._emit(entry.line, beside | {"cancelRequest": {"taskId": params.get("id")}})
        elif method not in _QUESTIONS and not any(name in method for name in _SETTINGS):
            raise BadEvent(f"a request ({shown(value['method'])}), not an event")
        return None

    def reply(self, value: Any, event: Event | None) -> None:
        """Call after taking any other entry, so that a request with no time gets that of its first reply."""
        if not self._waiting or type(value) is not dict or not ("result" in value or "error" in value):
            return
        keys = [self._key(agent, value) for agent in (value.get("agent"), event and event.agent, None)]
        if (key := next((key for key in keys if key in self._waiting), None)) is None:
            return
        if event is None:
            if value.get("error") is not None:  # The agent did not take it.
                self._pop(key)
            return
        sent = self._pop(key)
        if event.task_id is not None:  # Else a bare message answered it, and there is no task.
            message = sent.message | {"taskId": event.task_id}
            self._emit_message(sent._replace(beside=sent.beside | {"agent": event.agent}, message=message))

    def finish(self) -> None:
        for key in list(self._waiting):
            self._give_up(key)

    def _key(self, agent: Any, envelope: Object) -> tuple[str, str]:
        return str(agent or self._agent), str(envelope.get("id"))

    def _pop(self, key: tuple[str, str]) -> _Sent:
        self._size -= self._waiting[key].size
        return self._waiting.pop(key)

    def _give_up(self, key: tuple[str, str]) -> None:
        if key in self._waiting:
            sent = self._pop(key)
            if sent.message.get("taskId"):
                self._emit_message(sent)
            else:
                self._take(Entry(sent.line, b"", None, BadEvent(_UNANSWERED)))

    def _emit_message(self, sent: _Sent) -> None:
        message = {"role": "user"} | sent.message
        self._emit(sent.line, sent.beside | {"message": message, "savedRequest": True})

    def _emit(self, line: int, event: Object) -> None:
        """With an id, so that it leaves the keys of the file's other events as they are."""
        event["id"] = "request-" + digest({key: value for key, value in event.items() if key != "agent"})
        self._take(Entry(line, _encode(event), event))
