"""Whether a budget applies to a workflow, when it was passed, whether that is news, and what it cannot see."""

from collections.abc import Collection, Iterable
from typing import Final, NamedTuple

from tasks.rules.calls import is_lower_bound
from tasks.rules.task import Task
from tasks.rules.units import SECOND, Money, Time, money_text

SPEND: Final = "spend"
TIME: Final = "time"
MINUTE = 60 * SECOND
QUIET = 60 * MINUTE  # A workflow that has sent nothing for this long is not live, whatever its state.
QUIET_AT_A_CHANGE = 24 * 60 * MINUTE  # Someone who enforces a budget also means the work that has been waiting.


class Terms(NamedTuple):
    """A limit that is None is not set. An empty `agent` or `type` means any; if both are given, both must match."""

    amount: Money | None = None
    currency: str = "USD"
    duration: int | None = None  # microseconds
    agent: str = ""
    type: str = ""


class Passing(NamedTuple):
    limit: str  # SPEND or TIME, whichever was passed first
    at: Time
    spent: Money  # by then, in the budget's currency, with the charge that passed it


def applies(terms: Terms, agent: str, type: str, former_names: Collection[str] = ()) -> bool:
    """Of a workflow's first task. A type that is only the agent's name goes on matching after a rename."""
    return terms.agent in ("", agent, *former_names) and (
        terms.type in ("", type) or (type == agent and terms.type in former_names)
    )


def passed(terms: Terms, charges: Iterable[tuple[Time, Money]], started_at: Time, until: Time) -> Passing | None:
    """A limit is passed once it is exceeded: reaching it is not enough.

    `charges` are the whole workflow's priced ones in the budget's currency, in any order. `until` is its last end,
    or the present while any task runs. Spend that a correction took back below the limit has not passed it.
    """
    ordered, found = sorted(charges), []
    if terms.amount is not None:
        total, crossing = 0, None
        for at, amount in ordered:
            total += amount
            crossing = (crossing or Passing(SPEND, at, total)) if total > terms.amount else None
        if crossing:
            found.append(crossing)
    if terms.duration is not None and until > (due := started_at + terms.duration):
        found.append(Passing(TIME, due, sum(amount for at, amount in ordered if at <= due)))
    return min(found, key=lambda passing: passing.at, default=None)


def live_since(terms: Terms, started_at: Time, now: Time, changed: bool) -> Time:
    """A workflow is live if its agents have sent anything after this. `changed`: the budget has just been set."""
    since = now - (QUIET_AT_A_CHANGE if changed else QUIET)
    if terms.duration is not None and now - QUIET_AT_A_CHANGE < started_at + terms.duration < now:
        return min(since, started_at - MINUTE)  # Running time passes with no event, so silence is no excuse.
    return since


def spent(terms: Terms, tasks: Iterable[Task]) -> Money:
    """What was reported in the budget's currency. Estimates never count."""
    return sum(ledger.total for task in tasks if (ledger := task.ledgers.get(terms.currency)))


def cannot_see(terms: Terms, tasks: Collection[Task], unknown: int = 0) -> list[str]:
    """Sentences on what the budget misses of a workflow. `unknown` counts delegates that were never heard of."""
    found = []
    if terms.amount is not None:
        if silent := sum(not (task.ledgers or task.unpriced) for task in tasks):
            found.append(f"It cannot see the spend of {count(silent, 'task')} that reported none.")
        if tokens := sum(task.unpriced.total for task in tasks if task.unpriced):
            found.append(f"It cannot see the cost of {count(tokens, 'token')} with no price.")
        if short := sum(task.calls is not None and is_lower_bound(task) for task in tasks):
            found.append(f"It cannot see the cost of model calls without reported usage, in {count(short, 'task')}.")
        if others := sorted({currency for task in tasks for currency in task.ledgers} - {terms.currency}):
            found.append(f"It cannot see spend in {', '.join(others)}: it counts only {terms.currency}.")
    if unknown:
        found.append(f"It cannot see or stop {count(unknown, 'delegate')} never heard of here.")
    return found


def limit_text(terms: Terms, limit: str) -> str:
    """Such as "5 USD" or "30 minutes"."""
    if limit == SPEND:
        return f"{money_text(terms.amount or 0)} {terms.currency}"
    minutes = f"{(terms.duration or 0) / MINUTE:,.4f}".rstrip("0").rstrip(".")
    return f"{minutes} minute{'s' * (minutes != '1')}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
