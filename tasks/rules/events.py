"""The typed event that all input is parsed into, and the facts (bodies) that it can state.

The log keeps these structs as JSON once an event's content is erased, so fields are added but never renamed.
"""

import re
from typing import Any, Final, Literal, TypeAlias

from msgspec import Struct

from tasks.rules.content import Part, fingerprint
from tasks.rules.prices import Price, Tokens
from tasks.rules.units import Money, Time

STATES = (
    "submitted",
    "working",
    "input-required",
    "auth-required",
    "completed",
    "canceled",
    "failed",
    "rejected",
    "unknown",
)
TERMINAL = frozenset({"completed", "canceled", "failed", "rejected"})
NOT_ENDED = tuple(state for state in STATES if state not in TERMINAL)
WAITING = ("input-required", "auth-required")
BARE_MESSAGE: Final = "message"  # in place of a state, in the row of a request that was answered with no task

# Where an event came from.
REPORTER: Final = "reporter"  # code inside the agent
CLIENT: Final = "client"  # code inside a caller of the agent
STREAM: Final = "stream"  # our own subscription
PUSH: Final = "push"
FILE: Final = "file"
POLL: Final = "poll"  # GetTask or ListTasks
REPLY: Final = "reply"  # the answer to a call of ours, such as CancelTask
OTLP: Final = "otlp"
OPERATOR: Final = "operator"  # the dashboard itself

# Meters that the rules know by name.
CALLS: Final = "calls"  # model calls that have an identity: spans, and ADK's events
SPEND_TOTAL: Final = "spend-total"  # the running total that an administrator pointed to
SEEN: Final = "seen"  # model calls that are reported as they begin and end
OWN: Final = "own"  # the program's own `spend` events for those same calls

CALL_STATES = ("inFlight", "finished", "aborted", "failed")

EDITION: Final = 2  # of new events' `Terms`. The second reads `provider`, `host` and `separate_call`.

_REUSED_ID = re.compile(r"(chatcmpl|cmpl)-\d{1,3}")  # Ollama draws its ids from only a thousand.


class Fact(Struct, tag=True, omit_defaults=True, gc=False):
    pass


class Artifact(Struct, omit_defaults=True, gc=False):
    """An artifact as one event carries it. `size` and `fingerprint` outlive the erasure of `parts`."""

    id: str
    name: str | None
    parts: list[Part]
    size: int
    fingerprint: int
    tool_call: bool = False
    damaged: bool = False  # a part could not be read, and was left out

    @classmethod
    def of(cls, id: str, name: str | None, parts: list[Part], tool_call: bool = False) -> "Artifact":
        data = parts[0].data if len(parts) == 1 else _joined(parts)
        return cls(id, name, parts, len(data), fingerprint(data), tool_call)


def _joined(parts: list[Part]) -> bytes:
    """`bytes.join` takes 80 bytes for each piece."""
    data = bytearray()
    for part in parts:
        data += part.data
    return bytes(data)


class Status(Fact):
    state: str
    timestamp: Time | None = None


class Snapshot(Fact):
    state: str
    timestamp: Time | None = None
    artifacts: list[Artifact] = []
    task_type: str | None = None
    message_id: str | None = None  # of its status


class Chunk(Fact):
    artifact: Artifact
    append: bool = False
    last: bool = False


class Consumed(Fact):
    task_id: str
    agent: str | None = None
    artifact_id: str | None = None
    resumes: bool = False


class Message(Fact):
    id: str  # its messageId, else a digest of it
    role: Literal["user", "agent", "unknown"]
    text: str
    references: list[str] = []
    consumed: list[Consumed] = []
    task_type: str | None = None
    data: str = ""  # its data parts, as JSON, one to a line
    tool_call: bool = False  # those parts record the agent's use of tools
    has_files: bool = False
    filenames: list[str] = []
    own_length: int = 0  # of the text before the first artifact that it carries; 0 if there is no such text or artifact
    sent_earlier: bool = False  # a saved request with no time of its own, which has that of its reply


class CancelRequest(Fact):
    by: str | None = None
    reason: str | None = None


class Spend(Fact):
    amount: Money | None = None
    currency: str = "USD"
    model: str | None = None
    tokens: Tokens | None = None
    counter: str | None = None
    since: Time | None = None
    per_call: bool = False  # with no `since`, the call began at the previous call's last reading
    origin: str = "spend"  # the convention that the figure was read from
    meter: str | None = None  # meters measure the same spend, so a task has the highest of them, not their sum
    provider: str | None = None  # who served the call, by any of its usual names
    host: str | None = None  # the address of the server that was called
    separate_call: bool = False  # an increment, which the first edition took for a reading of `counter`


class Call(Fact):
    """All that is known so far of one model call. Sizes are in bytes, and None where they cannot be seen."""

    id: str
    state: str  # one of CALL_STATES
    since: Time | None = None
    model: str | None = None
    provider: str | None = None
    host: str | None = None
    response_id: str | None = None
    input_size: int | None = None
    output_size: int | None = None
    tokens: Tokens | None = None
    amount: Money | None = None
    currency: str = "USD"

    @property
    def has_usage(self) -> bool:
        """No call uses no tokens at all, but some servers write zeros in place of none."""
        return self.state == "finished" and (self.amount is not None or bool(self.tokens and self.tokens.count))

    def as_spend(self) -> Spend:
        """What its price is looked up by. An estimate needs one even where an amount or a total pays."""
        return Spend(model=self.model, provider=self.provider, host=self.host)


class CallsSeen(Fact):
    """The sender will report each model call of the task."""


def response_counter(response_id: str, used: Tokens | None) -> str:
    """The counter that every report of one response of a provider shares."""
    if used and _REUSED_ID.fullmatch(response_id):
        return f"response:{response_id}:{used.input}:{used.output}"
    return f"response:{response_id}"


def is_response_counter(counter: str) -> bool:
    return counter.startswith("response:")


class Delegated(Fact):
    task_id: str
    agent: str | None = None


class Effect(Fact):
    kind: str
    key: str | None = None
    description: str | None = None
    noop: bool = False
    compensates: str | None = None


class StreamClosed(Fact):
    pass


class NotFound(Fact):
    """The agent, asked by the dashboard, said that it does not know the task."""


class Gap(Fact):
    """The sender had to drop this many of the task's events."""

    events: int


class Decision(Fact):
    """An operator's decision about a task. A later one of the same kind and subject replaces it."""

    kind: str
    subject: str = ""
    value: str = ""
    by: str = ""
    reason: str = ""
    detail: dict[str, str] = {}


Body: TypeAlias = (
    Status
    | Snapshot
    | Chunk
    | Message
    | CancelRequest
    | Spend
    | Call
    | CallsSeen
    | Consumed
    | Delegated
    | Effect
    | StreamClosed
    | NotFound
    | Gap
    | Decision
)


class Terms(Struct, omit_defaults=True):
    """The settings that were in force for an event. They are stored with it, so that a rebuild agrees."""

    prices: dict[str, Price] = {}  # by `key`
    spend_total: str | None = None
    edition: int = 1  # of the rules for spend, so that what an earlier release stored keeps its figures
    limits: tuple[int, int] | None = None  # on a name and an amount, when it was read; None: the defaults

    def key(self, spend: Spend) -> str:
        """The model that the spend names, or "", and who served it."""
        if self.edition > 1 and (spend.provider or spend.host):
            return "\n".join(name or "" for name in (spend.model, spend.provider, spend.host))
        return spend.model or ""


class Event(Struct, kw_only=True, gc=False):
    agent: str
    task_id: str | None  # None for a message that belongs to no task
    body: Body
    raw: bytes  # the event as it was sent: UTF-8 JSON
    source: str
    carried: tuple[Body, ...] = ()  # its messages, then the facts in its metadata
    inferred: int = 0  # how many of those, the last ones, come from a framework's metadata
    metadata: dict[str, Any] | None = None  # of its update or snapshot
    context_id: str | None = None
    id: str | None = None
    time: Time | None = None  # by the sender's clock
    digest: str | None = None  # of the body of a snapshot or a timestamped status; equal bodies, equal digests
    key: str | None = None  # stands in for a missing id, so that a file can be imported twice
    at: Time | None = None  # by the dashboard's clock; given when the event is recorded
    terms: Terms | None = None
    caller: str | None = None  # the signed-in user that the agent saw
    trace_id: str | None = None
    was_live: bool = False  # restored from an export, in which its task could stall
