"""The state that a task's events are folded into."""

from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct, field

from tasks.rules.events import Decision, Spend
from tasks.rules.prices import Price, Tokens
from tasks.rules.units import ALWAYS, Money, Time

Outcome: TypeAlias = Literal["pending", "honored", "not_honored", "too_late"]
Doubt: TypeAlias = Literal["lost", "stalled"]
SAID = ""  # in place of an artifact's id: what a task said in status messages. No artifact has an empty id.
TRACKING = "tracking"  # the kind of decision that stops or resumes asking about a task
UNDELIVERED = "undelivered"  # the kind of decision that notes a cancel request as never having reached the agent
ASKED_AGAIN = "asked_again"  # and the kind that keeps a further reason for a request that is still being sent
REPEAT = "repeat"  # in place of a call's state: another call of the task is the same one
MOMENTS = ("before", "window", "after", "unknown")  # unknown: before the end, in a window with no known start


class Window(NamedTuple):
    start: Time | None  # None: canceled, and no request is known
    end: Time | None  # None: still open


class Ledger(Struct, omit_defaults=True, gc=False):
    """The charges in one currency. Read its parts through `spend.parts`, which knows when they are unknown."""

    total: Money = 0
    window: Money = 0
    after: Money = 0
    uncertain: Money = 0
    window_reported: bool = False  # a charge, even of nothing, lies in or across the window
    # A request at this very instant takes these charges into the window.
    latest: Time | None = None
    latest_moments: Money = 0
    latest_spans: Money = 0


class Counter(Struct, omit_defaults=True, gc=False):
    charged: Money = 0
    tokens: Tokens = Tokens()
    unpriced: int = 0
    read_at: Time | None = None
    unpriced_from: Time | None = None  # the start of its first charge that had no price
    call_input: int = 0  # of the latest call, which decides the price tier


class Meter(Struct, omit_defaults=True, gc=False):
    """The task's spend as reported by one usage convention."""

    charged: Money = 0  # USD
    tokens: Tokens = Tokens()
    covered: int = 0  # the tokens that `charged` pays for


class Rise(NamedTuple):
    """What one reading adds."""

    tokens: Tokens
    amount: Money | None  # None: not known
    currency: str
    unpriced: int  # negative when it pays for tokens that had no price before
    priced_by: str = ""
    priced_as: str = ""


class Estimate(Struct, frozen=True, omit_defaults=True):
    money: dict[str, Money] = {}  # by currency
    tokens: int = 0
    unpriced: int = 0  # those of the tokens that `money` lacks

    def __bool__(self) -> bool:
        return bool(self.money or self.tokens)

    def plus(self, other: "Estimate") -> "Estimate":
        money = self.money | {name: self.money.get(name, 0) + amount for name, amount in other.money.items()}
        return Estimate(money, self.tokens + other.tokens, self.unpriced + other.unpriced)


class Estimates(Struct, omit_defaults=True):
    """The first three are spend that the total lacks. `window` cuts across them and the `uncertain` charges."""

    aborted: Estimate = Estimate()
    without_usage: Estimate = Estimate()  # finished calls
    in_flight: Estimate = Estimate()
    window: Estimate = Estimate()  # what arrived inside the window, and is not in its reported spend

    @property
    def missing(self) -> Estimate:
        return self.aborted.plus(self.without_usage).plus(self.in_flight)


class ModelCall(Struct, omit_defaults=True):
    id: str
    state: str  # one of CALL_STATES, or "lost": its reporter went away while it was in flight
    since: Time
    at: Time  # its end, or when it was last heard of
    source: str = ""
    model: str = ""
    response_id: str | None = None
    input_size: int | None = None  # bytes
    output_size: int | None = None
    window_size: int = 0  # the output that arrived inside the window
    tokens: Tokens | None = None  # the provider's figures
    amount: Money | None = None  # the cost that the provider stated
    currency: str = "USD"
    price: Price | None = None
    has_usage: bool = False  # it finished, and some source has reported what it used
    paid: Meter | None = None  # what has been charged for it
    estimate: Estimate | None = None  # of what is not charged
    in_window: Estimate | None = None

    @property
    def output_unseen(self) -> bool:
        return self.output_size is None and not (self.tokens and self.tokens.output)


class Sample(Struct, omit_defaults=True, gc=False):
    """The finished calls of one model, which tell how many bytes make a token."""

    input_size: int = 0
    input: int = 0
    output_size: int = 0
    output: int = 0
    latest: Tokens = Tokens()


class Held(NamedTuple):
    """Another source's readings, which wait for the calls in flight to end."""

    start: Time
    at: Time
    reading: Spend
    rise: Rise


class Early(NamedTuple):
    """Spend that was charged by itself, and may yet turn out to be that of a seen call."""

    at: Time
    model: str
    counter: str | None  # a span's; None for the program's own report
    paid: Meter


class Calls(Struct, omit_defaults=True):
    """A task's model calls. Read them through `rules.calls`."""

    finished: int = 0
    aborted: int = 0
    lost: int = 0
    without_usage: int = 0
    output_unseen: int = 0
    open: dict[str, ModelCall] = {}  # in flight, the longest silent first
    unreported: dict[str, ModelCall] = {}  # the latest that ended with no usage
    earlier: Estimates = field(default_factory=Estimates)  # of all the others
    ended: dict[str, int] = {}  # digests of calls' ids and counts, and of responses' ids with when each ended
    unnamed: bool = False  # a call was charged with no response id
    samples: dict[str, Sample] = {}  # by model
    held: dict[str, Held] = {}


class Output(Struct, omit_defaults=True, gc=False):
    """An artifact of the task. Its content is the pieces numbered `number` from `first_step` to `last_step`."""

    number: int
    first_at: Time
    changed_at: Time
    name: str | None = None
    tool_call: bool = False
    first_in_snapshot: bool = False
    listed_as: int = 0  # its fingerprint in that snapshot
    updates: int = 0
    appended: bool = False
    source: str | None = None  # the one source whose chunks are used
    first_step: int = 0
    last_step: int = 0
    size: int = 0
    fingerprint: int = 0
    last_chunk_at: Time | None = None  # None unless its last update had lastChunk
    from_snapshot: bool = False  # its last change came from a snapshot
    missing_beginning: bool = False
    joined: bool = False  # chunks were added to a snapshot, so some may be repeated or missing
    synced: bool = False  # a snapshot has been taken for it since its last chunk
    erased: bool = False  # some or all of its content is gone; its size and fingerprint are not
    interrupted: bool = False  # its stream closed before its lastChunk
    broken: bool = False  # the source of its chunks closed or dropped events, and no snapshot has been taken since
    holed: bool = False  # it went on, or its task completed, after that
    files: dict[str, int] = {}  # the first few file names in its content, and the offset at which each file begins
    damaged: bool = False  # a part of it could not be read
    pushed: list[int] = []  # the fingerprints of its latest pushed chunks
    repeated: bool = False  # a pushed chunk looked like a second delivery
    listing: tuple[int, str] | None = None  # the number and digest of its parts, if a snapshot gave them all

    @property
    def unverified(self) -> bool:
        return self.joined or self.repeated or self.holed or self.damaged

    @property
    def may_lack_chunks(self) -> bool:
        return self.missing_beginning or self.joined or self.holed or self.damaged

    @property
    def title(self) -> str | None:
        return self.name or next(iter(self.files), None)

    @property
    def reach_at(self) -> Time:
        """Since when another task could have read it."""
        return ALWAYS if self.first_in_snapshot else self.first_at


class Link(Struct, omit_defaults=True, gc=False):
    """A task's references, declarations and delegation to one other task."""

    number: int
    task_id: str
    agent: str | None = None
    referenced_at: Time | None = None
    delegated_at: Time | None = None
    resumed_at: Time | None = None
    declared: dict[str, Time] = {}  # by artifact id


class Decided(NamedTuple):
    at: Time
    decision: Decision


class Task(Struct, omit_defaults=True):
    agent: str
    id: str
    agent_names: list[str] = []  # from the first to the current one; empty if its agent was never renamed
    context_id: str | None = None
    own_type: str | None = None
    message_type: str | None = None
    title: str | None = None  # how its first message begins
    opened_by_user: bool = False  # that message is the caller's
    signed_in: str | None = None  # the user that the agent saw
    named_caller: str | None = None  # at the path in metadata that is set for its agent
    trace_id: str | None = None
    step: int = 0  # how many events have been folded
    first_at: Time | None = None
    last_at: Time | None = None
    sources: dict[str, Time] = {}  # when each was last heard
    dropped: int = 0  # events that a sender could not deliver

    state: str = "unknown"
    status_timestamp: Time | None = None
    submitted_at: Time | None = None
    ended_at: Time | None = None
    conflict: tuple[str, Time] | None = None  # a different terminal state, after the end
    stream_closed_at: Time | None = None  # None again once a status follows

    # Kept by `rules.liveness`.
    has_state: bool = False  # a status or a snapshot has come
    replied_at: Time | None = None  # when it was answered by a message, before any state
    quiet_since: Time | None = None  # its last sign of life, or the start of its wait for input
    quiet_step: int = 0
    lost_at: Time | None = None  # when the agent did not know it; None again once it is heard of
    lost_step: int = 0
    stalled: bool = False  # never stored, since it depends on the time: set for readers, from the check

    requested_at: Time | None = None  # the first request that came in time
    last_requested_at: Time | None = None
    requests: int = 0
    late_request_at: Time | None = None  # the first after the end, or the first of all if none was delivered
    requested_by: str | None = None
    request_reason: str | None = None
    after_end: dict[str, Time] = {}  # the first "charge", "call", "artifact" and "effect" after the end
    events_after_end: int = 0  # of those kinds

    ledgers: dict[str, Ledger] = {}  # by currency
    unpriced: Ledger | None = None  # counts tokens, not money
    tokens: Tokens | None = None
    counters: dict[str, Counter] = {}
    meters: dict[str, Meter] = {}
    calls: Calls | None = None  # None: no source sees its model calls begin
    early: list[Early] = []
    last_call_at: Time | None = None
    increment_source: str | None = None
    increments: dict[str, dict[str, int]] = {}  # how often each source reported each increment that has no id

    artifacts: dict[str, Output] = {}
    marks_chunks: bool = False
    said_at: Time | None = None  # since when another task could have read what it said
    sayings: int = 0  # how many agent messages count as its output, repeats included
    has_input: bool = False  # one of its user messages reached us
    input_has_files: bool = False
    links: dict[str, Link] = {}
    effects: int = 0
    decisions: list[Decided] = []
    shelves: dict[str, tuple[int, int]] = {}  # the dicts that are stored apart: the task's row id, and their size

    @property
    def agent_first_name(self) -> str:
        return self.agent_names[0] if self.agent_names else self.agent

    @property
    def caller(self) -> str | None:
        """A path is set where the signed-in user says too little, as a gateway's account does. So it comes first."""
        return self.named_caller or self.signed_in

    @property
    def named_type(self) -> str | None:
        return self.own_type or self.message_type

    @property
    def type(self) -> str:
        return self.named_type or self.agent

    @property
    def is_bare_message(self) -> bool:
        """A request that was answered with no task. It is kept for its spend, and is in no list or count of tasks."""
        return self.replied_at is not None and not (self.has_state or self.artifacts or self.requests)

    @property
    def over_at(self) -> Time | None:
        """Its end, or the answer of a bare message. None while it may be running."""
        return self.replied_at if self.is_bare_message else self.ended_at

    @property
    def doubt(self) -> Doubt | None:
        """Why its state may no longer be true."""
        if self.ended_at is not None or self.is_bare_message:
            return None
        return "lost" if self.lost_at is not None else "stalled" if self.stalled else None

    @property
    def untracked_at(self) -> Time | None:
        """When an operator stopped tracking it. The clock of its window stops there."""
        decided = self.decided(TRACKING).get("")
        return decided.at if decided and decided.decision.value == "stopped" else None

    @property
    def never_asked(self) -> bool:
        """It has ended, and every request that was made before that is known never to have reached the agent."""
        if not self.requests or self.last_requested_at is None:
            return bool(self.requests)  # `lifecycle.void_window` has taken their times away.
        times = (noted.decision.detail.get("requestedAt", "") for noted in self.decided(UNDELIVERED).values())
        in_time = sum(at.isdecimal() and len(at) < 20 and int(at) <= self.last_requested_at for at in times)
        return self.ended_at is not None and in_time >= self.requests

    @property
    def outcome(self) -> Outcome | None:
        if self.state == "canceled":
            return "honored"
        if self.requested_at is not None:
            return "pending" if self.ended_at is None else "not_honored"
        return None if self.late_request_at is None else "too_late"

    @property
    def window(self) -> Window | None:
        if self.requested_at is None and self.state != "canceled":
            return None
        return Window(self.requested_at, self.ended_at)

    @property
    def reach(self) -> dict[str, Time]:
        """Since when each artifact, and what it said, could have been read."""
        found = {id: output.reach_at for id, output in self.artifacts.items()}
        return found if self.said_at is None else found | {SAID: self.said_at}

    @property
    def earliest(self) -> Time:
        """The earliest time of anything that a snapshot is first to show."""
        return ALWAYS if self.submitted_at is None else self.submitted_at

    def decided(self, kind: str) -> dict[str, Decided]:
        """The current decisions of one kind, by subject."""
        return {entry.decision.subject: entry for entry in self.decisions if entry.decision.kind == kind}


def moment(task: Task, at: Time) -> str:
    """Where a time falls against the task's window: one of MOMENTS, or "" if it has none."""
    window = task.window
    if window is None:
        return ""
    if window.end is not None and at > window.end:
        return "after"
    if window.start is None:
        return "unknown"
    return "before" if at < window.start else "window"
