"""What a delegate adds to the cost of a cancel above it.

The figures make a `Tally` whose `window` opens at that cancel's request and never closes. They are kept by the
delegate's agent, so that a reader can be given only those of the agents that they may see.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from tasks.rules import calls
from tasks.rules.tally import Tally, total
from tasks.rules.task import Estimate, Task
from tasks.rules.units import ALWAYS, Money, Time

NOBODY = 0  # in place of an agent: that of delegates that are unknown or hidden
FOREVER = -ALWAYS

Key: TypeAlias = tuple[int, str, str, str]  # agent, field of a Tally, currency, name
Entry: TypeAlias = tuple[Time, Key, int]  # It counts for a cancel that was requested no later than its time.
Shares: TypeAlias = dict[int, Tally]  # by agent

UNKNOWN: Entry = (FOREVER, (NOBODY, "counts", "", "unknown"), 1)


class Charged(NamedTuple):
    start: Time
    at: Time
    currency: str
    amount: Money | None
    unpriced: int


def of_task(agent: int, task: Task) -> Iterator[Entry]:
    """All but its charges."""
    counts = {"tasks": True, "running": task.over_at is None, "unreported": not (task.ledgers or task.unpriced)}
    yield from ((FOREVER, (agent, "counts", "", name), 1) for name, holds in counts.items() if holds)
    for currency, ledger in task.ledgers.items():
        yield FOREVER, (agent, "money", currency, "tasks"), 1
        yield FOREVER, (agent, "money", currency, "total"), ledger.total
    if not calls.is_lower_bound(task):
        return
    last = task.last_at or ALWAYS
    missing = list(_missing(task, last))
    yield max((at for at, _ in missing), default=last), (agent, "counts", "", "lower_bound"), 1
    for at, estimate in missing:
        yield at, (agent, "counts", "", "unpriced_estimate"), estimate.unpriced
        yield from ((at, (agent, "estimates", name, "missing"), amount) for name, amount in estimate.money.items())


def _missing(task: Task, last: Time) -> Iterator[tuple[Time, Estimate]]:
    """The calls that reported nothing, each at its end. A task keeps no time for its older ones."""
    if task.calls is not None:
        yield from ((FOREVER, call.estimate or Estimate()) for call in task.calls.open.values())
        yield from ((call.at, call.estimate or Estimate()) for call in task.calls.unreported.values())
        if earlier := task.calls.earlier.missing:
            yield min((call.at for call in task.calls.unreported.values()), default=last), earlier


def of_charge(agent: int, charge: Charged) -> Iterator[Entry]:
    """It is uncertain for a request up to its end, and moves into the window for one up to its start."""
    start, at, currency, amount, unpriced = charge
    if amount is not None:
        yield at, (agent, "money", currency, "reported"), 1
        yield start, (agent, "money", currency, "window"), amount
        if start < at:
            yield at, (agent, "money", currency, "uncertain"), amount
            yield start, (agent, "money", currency, "uncertain"), -amount
    if unpriced:
        yield at, (agent, "counts", "", "unpriced_tokens"), unpriced


def with_own_cancel(agent: int, requested_at: Time | None, charges: Collection[Charged]) -> Iterator[Entry]:
    """What a sum lacks of a delegate that is in it as a cancel too: the charges from before its own request."""
    yield FOREVER, (agent, "counts", "", "tasks"), 1
    yield FOREVER, (agent, "counts", "", "own_cancel"), 1
    for charge in charges:
        if requested_at is not None and charge.at < requested_at:
            yield from of_charge(agent, charge)
            if charge.amount is not None:
                yield charge.at, (agent, "money", charge.currency, "tasks"), 1
                yield charge.at, (agent, "money", charge.currency, "also_before"), charge.amount


def shares(sums: Mapping[Key, int]) -> Shares:
    found: Shares = defaultdict(Tally)
    for (agent, field, currency, name), value in sorted(sums.items()):
        if value:
            figures = getattr(found[agent], field)
            (figures if field == "counts" else figures.setdefault(currency, {}))[name] = value
    return dict(found)


def seen(by_agent: Shares, agents: Collection[int] | None) -> Shares:
    """Of other agents' delegates, only their number is left."""
    if agents is None:
        return by_agent
    found = {agent: share for agent, share in by_agent.items() if agent in agents or agent == NOBODY}
    if hidden := sum(share.count("tasks") for agent, share in by_agent.items() if agent not in found):
        found[NOBODY] = total([found.get(NOBODY, Tally()), Tally({"hidden": hidden})])
    return found
