"""What the panels of a task's page depend on. A panel is drawn again when its function here gives another value.

None has it drawn at every change. All give that once the task has ended or is being canceled, since from then on every
event matters to every panel.
"""

from collections.abc import Callable
from dataclasses import replace

from msgspec import structs

from dashboard.live import Context
from tasks.queries import budgets, delegates, detail

# The fields that chunks and charges move.
_STREAMED = dict.fromkeys(
    (
        *("step", "last_at", "sources", "quiet_since", "quiet_step", "artifacts", "shelves"),
        *("ledgers", "unpriced", "tokens", "counters", "meters", "calls", "early", "last_call_at"),
        *("increment_source", "increments"),
    )
)


def course(page: Context) -> object:
    """All about the task and its neighbours, apart from their chunks and charges."""
    view, task = page["view"], page["task"]
    if task.ended_at is not None or task.outcome is not None:
        return None
    return replace(view, task=structs.replace(task, **_STREAMED)), page["neighbours"], page["workflow"], page["behind"]


def _with(more: Callable[[Context], object]) -> Callable[[Context], object]:
    return lambda page: (base := course(page)) and (base, more(page))


def _unless(shows_more: Callable[[Context], object]) -> Callable[[Context], object]:
    """For a panel that is either empty, or shows what can change while the task does not."""
    return lambda page: None if shows_more(page) else course(page)


every_event = _with(lambda page: (page["task"].step, page["task"].last_at, page["task"].ledgers, page["task"].calls))
header = _with(lambda page: page["going_on"]["can_redo"])
messages = _with(lambda page: detail.latest_message_step(page["view"].pk))
# Very many artifacts are stored apart, and comparing them would read them all.
artifacts = _with(lambda page: page["task"].step if page["task"].shelves else page["task"].artifacts)
versions = _unless(lambda page: page["task"].artifacts and (page["neighbours"] or page["task"].decisions))
warnings = _unless(lambda page: page["view"].warnings)
decisions = _unless(lambda page: page["task"].decisions or page["view"].warnings)
effects = _unless(lambda page: page["task"].effects)
delegated = _unless(lambda page: delegates.has_any(page["task"]))
budget = _unless(lambda page: budgets.in_use())
