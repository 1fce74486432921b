"""Which spans of a trace are model calls, and whose. Spans come in any order, children mostly first."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec import Struct

from tasks.rules.prices import Tokens
from tasks.rules.units import Time

MOST_DEPTH = 200  # Also stops at a cycle of parents.


class Span(Struct, omit_defaults=True, gc=False):
    key: str  # its trace's id and its own
    parent: str | None = None
    task_id: str | None = None  # the task that it works for
    label: str | None = None  # a task to some frameworks and a graph's node to others, so it must name a known task
    callee: str | None = None  # the task that it calls as a client, which is not its sender's
    only_asks: bool = False  # an A2A call that sends no message, such as GetTask
    tokens: Tokens | None = None  # never those that an agent or a tool adds up
    model: str | None = None
    call: str | None = None  # the counter that it shares with the framework's own report of the call
    is_call: bool = False  # it says that it is a model call
    is_step: bool = False  # it says that it is an agent, a tool or a workflow
    start: Time | None = None
    end: Time | None = None

    wraps: bool = False  # a span below it reports the same tokens
    charged_as: str | None = None  # its counter, once a task has been charged

    @property
    def waiting(self) -> bool:
        return self.tokens is not None and not self.wraps and self.charged_as is None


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
        if above.tokens is not None and not another_call:
            wrappers.append(above)
            call = call or above.call
        in_step |= above.is_step
    return Ancestry(task_id, wrappers, None, None if task_id else label)


def settle(spans: Iterable[Span], known: Mapping[str, Span]) -> list[tuple[Span, Ancestry, bool]]:
    """Mark the wrappers, then the calls whose task is known. Each comes with True if it is to be charged now."""
    traced = [(span, ancestry(span, known)) for span in spans]
    for _, found in traced:
        for wrapper in found.wrappers:
            wrapper.wraps = True
    settled = []
    for span, found in traced:
        due = span.waiting and found.task_id is not None
        if due:
            span.charged_as = _counter(span, found.wrappers)
        settled.append((span, found, due))
    return settled


def _counter(span: Span, wrappers: list[Span]) -> str:
    """A wrapper that overtook its child was taken for the call. The child is then another reading of it."""
    names = [*(wrapper.charged_as for wrapper in wrappers), span.call, *(wrapper.call for wrapper in wrappers)]
    return next(filter(None, names), f"span:{span.key}")
