"""The hooks of a2a-sdk 1.4 on the calling side: what an orchestrator sees of the tasks that it starts."""

import asyncio
import copy
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from a2a import plugins
from a2a.types import CancelTaskRequest, StreamResponse

from .a2a_objects import ENDED, RUNNING, cancel_request, is_in_history, kind_of, message_for, state_of, task_id_of
from .observer import Observer, Recent
from .outbox import Outbox
from .quiet import never_raises

STREAMS = {"send_message_streaming", "subscribe"}
FOLLOWED = {*STREAMS, "send_message", "get_task", "cancel_task"}
STREAM_GRACE = 1.0  # Seconds that an end learned from a reply waits for the stream to bring it.

PeerTask = tuple[str, str]


@dataclass
class Call:
    peer: str | None  # The remote agent's name in Taskwake, if we report for it.
    on_behalf_of: str | None
    message: Any
    task_id: str | None = None
    state: str = "working"
    leads: bool | None = None  # Whether this is the one stream that is reported for its task.
    ending: Any = None  # The task as a reply showed it, ended, while this stream was open.


class CallerPlugin(plugins.ClientPlugin):
    name = "taskwake-client"

    def __init__(self, outbox: Outbox, observer: Observer, peers: Mapping[str, str], caller: str | None) -> None:
        self._outbox, self._observer, self._peers, self._caller = outbox, observer, peers, caller
        self._key = f"taskwake.call.{id(self)}"
        self._streams: dict[PeerTask, Call] = {}
        self._snapshots = Recent()

    async def before_client_request(self, request: plugins.ClientRequest) -> None:
        if request.method in FOLLOWED:
            self._begin(request)

    async def after_client_request(self, response: plugins.ClientResponse) -> None:
        if not (call := response.context.state.get(self._key)):
            return
        if response.payload is not None:
            self._receive(call, response)
        if response.is_final:
            del response.context.state[self._key]
            self._end(call)

    @never_raises
    def _begin(self, request: plugins.ClientRequest) -> None:
        peer = self._peers.get(request.agent_card.name)
        message = getattr(request.payload, "message", None)
        call = Call(peer, self._observer.current_task.get(), message)
        # Only the context comes back with each answer. A program may use one for many calls, so this is a copy,
        # and a later plugin may copy it again, so the call is kept in its state.
        request.context = request.context.model_copy(update={"state": {**request.context.state, self._key: call}})
        if peer and request.method == "cancel_task":
            request.payload = self._report_cancel(peer, request.payload)

    def _report_cancel(self, peer: str, params: CancelTaskRequest) -> CancelTaskRequest:
        body, request_id = cancel_request(params, self._caller)
        if not request_id:  # With an id, a reporter inside the peer does not count the request again.
            request_id, params = str(uuid.uuid4()), copy.deepcopy(params)
            params.metadata.get_or_create_struct("taskwake")["requestId"] = request_id
        self._outbox.put(params.id, "cancelRequest", body, peer=peer, id=request_id)
        return params

    @never_raises
    def _receive(self, call: Call, response: plugins.ClientResponse) -> None:
        event = response.payload
        if isinstance(event, StreamResponse) or response.method == "send_message":
            event = getattr(event, event.WhichOneof("payload"))
        if not (kind := kind_of(event)):
            return
        task_id = call.task_id = task_id_of(kind, event)
        if kind != "artifactUpdate":
            call.state = state_of(event)
        message, call.message = call.message, None
        if message is not None and call.on_behalf_of:
            to = {"taskId": task_id} | ({"agent": call.peer} if call.peer else {})
            self._outbox.put(call.on_behalf_of, "delegated", {"taskId": call.on_behalf_of, "to": to})
        if not call.peer:
            return
        if response.method in STREAMS:
            reported = self._streamed(call, (call.peer, task_id), kind, event)
        else:
            reported = self._polled((call.peer, task_id), event)
        if message is not None and not (reported and is_in_history(message, kind, event)):
            self._outbox.put(task_id, "message", message_for(task_id, message), peer=call.peer)

    def _streamed(self, call: Call, task: PeerTask, kind: str, event: Any) -> bool:
        """Two streams of one task would bring each chunk twice, so only one is reported."""
        if call.leads is None:  # Once: a second stream that took over would repeat what it had buffered.
            call.leads = self._streams.setdefault(task, call) is call
        speaks = call.leads or (call.state in ENDED and task not in self._streams)
        if speaks:
            self._outbox.put(task[1], kind, event, peer=task[0])
        return speaks

    def _polled(self, task: PeerTask, snapshot: Any) -> bool:
        if stream := self._streams.get(task):
            # A reply overtakes the stream's last chunks, which would then count twice and seem to follow the end.
            if state_of(snapshot) in ENDED and stream.ending is None:
                stream.ending = copy.deepcopy(snapshot)
                asyncio.get_running_loop().call_later(STREAM_GRACE, self._end, stream)
            return False
        fingerprint = hash(snapshot.SerializeToString(deterministic=True))
        if self._snapshots.get(task) == fingerprint:
            return False
        self._snapshots[task] = fingerprint
        self._outbox.put(task[1], "task", snapshot, peer=task[0])
        return True

    @never_raises
    def _end(self, call: Call) -> None:
        """Stops reporting this stream for its task."""
        if not (call.peer and call.task_id and call.leads):
            return
        call.leads = False
        del self._streams[call.peer, call.task_id]
        if call.ending is not None and call.state not in ENDED:
            self._polled((call.peer, call.task_id), call.ending)
        elif call.state in RUNNING:
            self._outbox.put(call.task_id, "streamClosed", {"taskId": call.task_id}, peer=call.peer)
