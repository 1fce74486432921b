"""Where an event has metadata."""

from typing import Literal, NamedTuple, TypeAlias

from tasks.wire.usage.figures import Json, listed, within

Kind: TypeAlias = Literal["task", "update", "message", "artifact"]

_ENDS = ("completed", "canceled", "cancelled", "failed", "rejected", "required")  # A run also ends by asking.


class Place(NamedTuple):
    kind: Kind
    metadata: Json
    id: object  # of the message or artifact that the metadata describes; for a bare status, its timestamp
    closing: bool = False  # it belongs to the status that ends a run
    around: Json = {}  # the metadata of the update that carries it
    artifact: Json = {}  # the one that an update delivers

    def note(self, key: str) -> object:
        return self.metadata.get(key, self.around.get(key))


def places(body: Json, snapshot: bool) -> list[Place]:
    """From the inside out, and the oldest first."""
    if snapshot:
        messages, artifacts = listed(body, "history"), listed(body, "artifacts")
    else:
        messages, artifacts = [], [within(body, "artifact")]
    status = within(body, "status")
    message = within(status, "message")
    around = {} if snapshot else within(body, "metadata")
    found = [Place("message", metadata, _id(held)) for held in messages if (metadata := within(held, "metadata"))]
    for held in artifacts:
        if metadata := within(held, "metadata"):
            found.append(Place("artifact", metadata, _id(held), around=around))
    if metadata := within(message, "metadata"):
        found.append(Place("message", metadata, _id(message), _closes(body, status), around))
    if not (metadata := within(body, "metadata")):
        return found
    if snapshot:
        return [*found, Place("task", metadata, None)]
    if "role" in body:
        return [Place("message", metadata, _id(body))]
    subject = _id(message) or _id(artifacts[0]) or status.get("timestamp")
    return [*found, Place("update", metadata, subject, _closes(body, status), artifact=artifacts[0])]


def _id(held: Json) -> object:
    return held.get("messageId") or held.get("artifactId") or held.get("message_id") or held.get("artifact_id")


def _closes(body: Json, status: Json) -> bool:
    state = status.get("state")
    return body.get("final") is True or (type(state) is str and state.lower().endswith(_ENDS))
