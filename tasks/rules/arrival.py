"""Decides whether an arriving event is a duplicate, and gives it a time on the dashboard's clock."""

from msgspec import Struct

from tasks.rules.events import FILE, POLL, REPLY, Decision, Event, NotFound, Snapshot, Status, StreamClosed
from tasks.rules.liveness import NOT_LIVE
from tasks.rules.units import SECOND, Time, is_possible

CLOCK_TOLERANCE = SECOND // 4
_CLOCK_STEP = 2 * SECOND  # A smaller rise in the measured offset is taken for delay on the way.
_STAMP_LAG = 2 * SECOND  # A timestamp may be cut to whole seconds, and is set before its status can be read.
_RECENT_STATUSES = 16
_HISTORY = 7 * 24 * 3600 * SECOND  # An event that is older when it arrives was not heard live.


class Clock(Struct, array_like=True, gc=False):
    """One sender's correction for one task. It is kept, since a correction that wavered would reorder events."""

    offset: int
    latest_sent: Time
    latest_at: Time


class Arrivals(Struct, omit_defaults=True, gc=False):
    """What must be remembered of a task's earlier events to time the next one and to spot duplicates."""

    latest: Time | None = None
    status: tuple[str, Time | None] | None = None
    statuses: list[str] = []  # digests of those that came with an id; the others are keyed by theirs
    snapshot: str | None = None
    stream_closed: bool = False
    historic: bool = False  # its latest event was not heard live, though it names a live source
    clocks: dict[str, Clock] = {}
    asked: Time | None = None  # when the latest question that the agent has answered was put


def key_of(event: Event) -> str | None:
    """The event's unique key within its task. None when a duplicate cannot be told from a new event."""
    if event.id is not None:
        return "i" + event.id
    if type(event.body) is Status and event.digest is not None:
        return "s" + event.digest
    return event.key


def is_repeat(arrivals: Arrivals, event: Event) -> bool:
    """Detects the duplicates that `key_of` cannot."""
    if event.id is not None or event.digest is None or event.at is not None:
        return False
    if type(event.body) is Snapshot:
        # After a closed stream, even an unchanged answer is stored: it shows that the task still exists.
        return event.digest == arrivals.snapshot and not (arrivals.stream_closed and event.source == POLL)
    return event.digest in arrivals.statuses


def answered(arrivals: Arrivals, asked: Time) -> None:
    """Whatever a later answer is first to show happened after this question was put."""
    arrivals.asked = asked if arrivals.asked is None else max(asked, arrivals.asked)


def admit(arrivals: Arrivals, event: Event, received: Time, sender: str, offset: int | None) -> Time:
    """Returns the event's time. `offset` is how far its batch showed the sender's clock to be behind ours."""
    body = event.body
    if event.at is not None:  # Restored from an export.
        at = event.at
    elif event.time is not None:
        at = _corrected(arrivals, event.time, sender, offset)
    elif event.source in (FILE, POLL, REPLY):
        at = _inferred(arrivals, event, received)
    else:
        at = received
    if not is_possible(at):
        at = event.time or received

    if type(body) is Decision:
        return at
    if event.at is not None:
        arrivals.historic = not event.was_live
    elif event.source not in NOT_LIVE:
        arrivals.historic = max(at, arrivals.latest or at) < received - _HISTORY
    if arrivals.latest is None or at > arrivals.latest:
        arrivals.latest = at
    if type(body) is Status or type(body) is Snapshot:
        arrivals.status, arrivals.stream_closed = (body.state, body.timestamp), False
        if type(body) is Snapshot:
            arrivals.snapshot = event.digest
        elif event.id is not None and event.digest is not None:
            arrivals.statuses = [*arrivals.statuses[1 - _RECENT_STATUSES :], event.digest]
    elif type(body) is StreamClosed:
        arrivals.stream_closed = True
    elif type(body) is NotFound:
        arrivals.snapshot = None  # Even an unchanged answer would now be news.
    return at


def _inferred(arrivals: Arrivals, event: Event, received: Time) -> Time:
    body, latest = event.body, arrivals.latest
    at = None
    if type(body) is Status or type(body) is Snapshot:
        previous = arrivals.status
        # A forced cancel is stored under the timestamp of the state before it.
        if previous is None or previous[0] == body.state or previous[1] != body.timestamp:
            at = body.timestamp
        # We may never have seen that state, and the request's own time would claim that the task stopped at once.
        if event.source == REPLY and body.state == "canceled" and at and latest and at < latest:
            at = None
        if event.source != FILE and at is not None and arrivals.asked is not None and at < arrivals.asked:
            # A new state dated well before an answer that lacked it shows a wrong clock, which tells nothing.
            wrong_clock = (previous is None or previous[0] != body.state) and at < arrivals.asked - _STAMP_LAG
            at = None if wrong_clock else arrivals.asked
    if event.source != FILE:
        at = received if at is None else min(at, received)
    if at is None:
        return received if latest is None else latest
    return at if latest is None else max(at, latest)


def _corrected(arrivals: Arrivals, sent: Time, sender: str, measured: int | None) -> Time:
    clock = arrivals.clocks.get(sender)
    if measured is None or not is_possible(sent + measured):  # Then `sentAt` was not read from the event's clock.
        return sent if clock is None else sent + clock.offset
    offset = measured if abs(measured) > CLOCK_TOLERANCE else 0
    if clock is None:
        arrivals.clocks[sender] = Clock(offset, sent, sent + offset)
        return sent + offset

    drift = measured - clock.offset
    in_order = sent >= clock.latest_sent
    # Delay only ever adds to the measure, so a lower one is a better one.
    if abs(drift) > _CLOCK_STEP or (in_order and drift < -CLOCK_TOLERANCE):
        clock.offset = offset
    at = sent + clock.offset
    if in_order:
        at = max(at, clock.latest_at + (sent > clock.latest_sent))
        clock.latest_sent, clock.latest_at = sent, at
    return at
