"""Which task of a trace delegated to which. An agent is trusted only for its own spans, which come in any order."""

from collections.abc import Mapping
from typing import NamedTuple

from tasks.rules.spans import MOST_DEPTH, Span
from tasks.rules.units import Time

Known = Mapping[str, Mapping[str, Span]]  # by key, then by the agent that sent it


class Delegation(NamedTuple):
    agent: str
    task_id: str
    to_agent: str | None  # a caller does not know its delegate's name here
    to_task_id: str
    at: Time | None


class Search(NamedTuple):
    found: Delegation | None = None
    seeks: str | None = None  # the key of the nearest ancestor that has not come


def may_be_delegated(span: Span) -> bool:
    """Asking about a task, or canceling it, hands it no work."""
    return bool(span.parent and (span.task_id or span.callee) and not span.only_asks)


def delegation(agent: str, span: Span, known: Known) -> Search:
    """From the nearest task above a span, to the task that the span works for or calls."""
    to_task_id = span.task_id or span.callee
    assert to_task_id
    owner, key, at = agent, span.parent, span.start
    for _ in range(MOST_DEPTH):
        if key is None:
            break
        if not (senders := known.get(key)):
            return Search(seeks=key)
        below, owner = owner, owner if owner in senders else min(senders)
        above = senders[owner]
        if owner != below:
            if span.callee:  # Else one agent could tie another's task to any task at all.
                break
            at = _within(at, above)
        if above.task_id:
            if above.task_id == to_task_id and owner == agent:
                break
            return Search(Delegation(owner, above.task_id, None if span.callee else agent, to_task_id, at))
        if above.only_asks:
            break
        key = above.parent
    return Search()


def _within(at: Time | None, span: Span) -> Time | None:
    """The delegate's clock may be off by hours, so its caller's span bounds the time."""
    if at is None or span.start is None or span.end is None:
        return span.start
    return max(span.start, min(at, span.end))
