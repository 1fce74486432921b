"""Which spans of a trace are model calls, and whose. Spans come in any order, children mostly first."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from tasks.rules.prices import Tokens
from tasks.rules.units import Money, Time

MOST_DEPTH = 200  # Also stops at a cycle of parents.
ORPHAN = "A model span was not counted: neither it nor any span above it has a2a.task.id."


class Span(Struct, omit_defaults=True, gc=False):
    key: str  # its trace's id and its own
    parent: str | None = None
    task_id: str | None = None  # the task that it works for
    label: str | None = None  # a task to some frameworks and a graph's node to others, so it must name a known task
    callee: str | None = None  # the task that it calls as a client, which is not its sender's
    only_asks: bool = False  # an A2A call that sends no message, such as GetTask
    tokens: Tokens | None = None  # never those that an agent or a tool adds up
    cost: Money | None = None  # in US dollars, if it states one
    model: str | None = None
    provider: str | None = None
    host: str | None = None
    response: str | None = None  # the counter that it shares with other spans of the provider's same response
    call: str | None = None  # the counter that it shares with the framework's own report of the call
    is_call: bool = False  # it says that it is a model call
    is_step: bool = False  # it says that it is an agent, a tool or a workflow
    blank: bool = False  # a model call with no usage, which a span around or inside it may have
    problem: str | None = None  # what could not be read, until that has been told
    start: Time | None = None
    end: Time | None = None

    wraps: bool = False  # a span below it reports the same tokens
    charged_as: str | None = None  # its counter, once a task has been charged
    orphan: bool = False  # its whole trace names no task, and that has been told

    @property
    def has_usage(self) -> bool:
        return self.tokens is not None or self.cost is not None

    @property
    def is_model(self) -> bool:
        return self.has_usage or self.blank or self.is_call or self.problem is not None

    @property
    def waiting(self) -> bool:
        return self.has_usage and not self.wraps and self.charged_as is None and not self.orphan


class Ancestry(NamedTuple):
    task_id: str | None
    wrappers: list[Span]  # the nearest first
    awaits: str | None
    label: str | None = None  # the nearest, when no span up to the root names a task


def ancestry(span: Span, known: Mapping[str, Span]) -> Ancestry:
    task_id, call, key = span.task_id, span.call, span.parent
    wrappers: list[Span] = []
    in_step, label = False, span.label
    for _ in range(MOST_DEPTH):
        if key is None:
            break
        if (above := known.get(key)) is None:
            return Ancestry(task_id, wrappers, key)
        if above is span or (task_id and above.task_id and above.task_id != task_id):
            break
        task_id, label, key = task_id or above.task_id, label or above.label, above.parent
        # A framework may keep a call's span open while it runs the tools and agents that the model asked for.
        another_call = (in_step and above.is_call) or (call and above.call and above.call != call)
        if above.is_model and not another_call:
            wrappers.append(above)
            call = call or above.call
        in_step |= above.is_step
    return Ancestry(task_id, wrappers, None, None if task_id else label)


def settle(spans: Iterable[Span], known: Mapping[str, Span]) -> list[tuple[Span, Ancestry, bool]]:
    """Mark the wrappers, then the calls whose task is known. Each comes with True if it is to be charged now."""
    traced = [(span, ancestry(span, known)) for span in spans]
    for span, found in traced:
        for wrapper in found.wrappers:
            wrapper.wraps |= span.has_usage or not wrapper.has_usage
    settled = []
    by_response: dict[tuple[str | None, str], list[Span]] = {}
    for span, found in traced:
        due = span.waiting and found.task_id is not None
        if due:
            for wrapper in found.wrappers:
                if _same_counts(span, wrapper):
                    _complete(span, wrapper)
            span.charged_as = _counter(span, found.wrappers)
            if span.response:
                by_response.setdefault((found.task_id, span.response), []).append(span)
        settled.append((span, found, due))
    for first, *others in by_response.values():
        _agree(first, others)
    return settled


def problems(traced: Sequence[tuple[Span, Ancestry]]) -> list[tuple[Span, str]]:
    """What is now known to be missing from the figures. Each problem is given only once."""
    told = []
    answered = {span.response for span, _ in traced if span.has_usage and span.response}
    for span, found in traced:
        complete = found.awaits is None or found.task_id is not None
        if span.problem and (complete or not span.blank):
            counted = span.wraps or span.response in answered or any(_stands_in(above) for above in found.wrappers)
            if not (span.blank and counted):
                told.append((span, span.problem))
            span.problem = None
        if span.waiting and complete and found.label is None:
            told.append((span, ORPHAN))
            span.orphan = True
    return told


def _stands_in(wrapper: Span) -> bool:
    return wrapper.has_usage and not wrapper.wraps


def _same_counts(span: Span, wrapper: Span) -> bool:
    """Then the wrapper tells of this one call, and is no sum of several."""
    ours, theirs = span.tokens, wrapper.tokens
    return ours is not None and theirs is not None and (ours.input, ours.output) == (theirs.input, theirs.output)


def _complete(span: Span, other: Span) -> None:
    """Add what only another span of the same call knows. A charge can rise later, but never fall."""
    if other.tokens is not None:
        span.tokens = other.tokens.highest(span.tokens or other.tokens)
    span.cost, span.model, span.response = (
        span.cost or other.cost,
        span.model or other.model,
        span.response or other.response,
    )
    span.provider, span.host = span.provider or other.provider, span.host or other.host


def _agree(first: Span, others: list[Span]) -> None:
    """Spans of one response say the same, so that it does not matter which of them ended first."""
    counter = next((span.charged_as for span in (first, *others) if span.charged_as != span.response), first.response)
    for other in others:
        _complete(first, other)
    for span in (first, *others):
        _complete(span, first)
        span.charged_as = counter


def _counter(span: Span, wrappers: list[Span]) -> str:
    """A wrapper that overtook its child was taken for the call. The child is then another reading of it."""
    names = [*(wrapper.charged_as for wrapper in wrappers), span.call, *(wrapper.call for wrapper in wrappers)]
    return next(filter(None, names), span.response or f"span:{span.key}")
