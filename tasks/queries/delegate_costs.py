"""What the delegates of many tasks have spent, at any depth, in a few queries."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from tasks.db.sql import among, many, select
from tasks.eventlog.recovery import task_reader
from tasks.models.agents import Agent
from tasks.models.derived import ChargeRow
from tasks.queries import graph
from tasks.queries.visibility import visible_to
from tasks.rules import delegate_costs, tally
from tasks.rules.access import Scope
from tasks.rules.delegate_costs import FOREVER, Charged, Entry, Key, Shares
from tasks.rules.reach import Reach, first_above
from tasks.rules.tally import Tally
from tasks.rules.units import Time

DELEGATION = "edge.delegated_at IS NOT NULL"
_SLICE = 2_000


def agents_seen(scope: Scope) -> set[int] | None:
    return None if scope is None else set(visible_to(scope, Agent.objects).values_list("pk", flat=True))


def since(starts: Mapping[int, Time | None], scope: Scope) -> dict[int, Tally]:
    """For each of these tasks that has delegates, their figures from its time on. With no time, only their totals."""
    if not starts:
        return {}
    found = Delegations({pk: FOREVER if at is None else at for pk, at in starts.items()}).of_each()
    agents = agents_seen(scope)
    return {pk: tally.total(delegate_costs.seen(shares, agents).values()) for pk, shares in found.items()}


def children_of(pks: Collection[int]) -> dict[int, list[int]]:
    """A delegate that was never heard of gets a negative number."""
    query = f"SELECT task_id, target_id, named_agent, named_id FROM edge WHERE task_id {among()} AND {DELEGATION}"
    children, unknown = defaultdict(list), dict[tuple[str | None, str], int]()
    for pk, target, agent, task_id in select(query, many(pks)):
        children[pk].append(unknown.setdefault((agent, task_id), -1 - len(unknown)) if target is None else target)
    return dict(children)


class Delegations:
    """All that some tasks delegated. `starts` has the time from which each task's figures count."""

    def __init__(self, starts: Mapping[int, Time]) -> None:
        self.starts = starts
        self.tasks = graph.walk(starts, "up", where=DELEGATION)
        self._children = children = children_of(self.tasks)
        self._reach = Reach(children)
        named = {child for some in children.values() for child in some}
        self.delegates = sorted(pk for pk in named if pk > 0)
        self._unknown = {pk: [delegate_costs.UNKNOWN] for pk in named if pk < 0}

    @cached_property
    def _charges(self) -> dict[int, list[Charged]]:
        found = defaultdict(list)
        if (first := min(self.starts.values(), default=FOREVER)) != FOREVER:
            rows = ChargeRow.objects.filter(task__among=self.delegates, at__gte=first)
            for pk, *columns in rows.values_list("task_id", *Charged._fields).iterator():
                found[pk].append(Charged._make(columns))
        return found

    @cached_property
    def _entries(self) -> tuple[dict[int, list[Entry]], dict[int, list[Entry]]]:
        """By delegate: all of it, and for those with a cancel of their own, what that cancel's figures lack."""
        whole, rest, decode_task = dict(self._unknown), {}, task_reader()
        for pk, agent, folded in self._rows():
            task, charges = decode_task(pk, folded), self._charges.get(pk, [])
            whole[pk] = [*delegate_costs.of_task(agent, task)]
            whole[pk] += (entry for charge in charges for entry in delegate_costs.of_charge(agent, charge))
            if task.window is not None:
                rest[pk] = [*delegate_costs.with_own_cancel(agent, task.requested_at, charges)]
        return whole, rest

    def _rows(self) -> Iterator[tuple]:
        for start in range(0, len(self.delegates), _SLICE):
            some = self.delegates[start : start + _SLICE]
            yield from select(f"SELECT id, agent_id, folded FROM task WHERE id {among()}", many(some))

    def of_each(self) -> dict[int, Shares]:
        """Each task's own view: a delegate under two of them is in both."""
        entries = [(at, pk, key, value) for pk, some in self._entries[0].items() for at, key, value in some]
        return {pk: delegate_costs.shares(sums) for pk, sums in self._reach.sums(self.starts, entries).items()}

    def counted_once(self) -> dict[int, Shares]:
        """For sums. A delegate belongs to the earliest cancel above it, which may be of a task outside `starts`."""
        above = graph.walk(self.tasks, "down", where=DELEGATION)
        query = f"""SELECT id FROM task WHERE id {among()} AND (requested_at IS NOT NULL OR state = 'canceled')
                    ORDER BY COALESCE(requested_at, ended_at), started_at, a2a_id, agent_id"""
        children = {pk: [child for child in some if child > 0] for pk, some in children_of(above).items()}
        owners = first_above(children, (pk for (pk,) in select(query, many(above))))
        sums: dict[int, Counter[Key]] = defaultdict(Counter)
        whole, rest = self._entries
        for pk in self.delegates:
            if (owner := owners.get(pk, pk)) != pk and owner in self.starts:
                for at, key, value in rest.get(pk) or whole.get(pk) or ():
                    if at >= self.starts[owner]:
                        sums[owner][key] += value
        for pk, some in self._children.items():
            if (owner := owners.get(pk, pk)) in self.starts and (unknown := sum(child < 0 for child in some)):
                sums[owner][delegate_costs.UNKNOWN[1]] += unknown
        return {pk: delegate_costs.shares(summed) for pk, summed in sums.items()}

    def outliving(self, ends: Mapping[int, Time]) -> dict[int, int]:
        """How many delegates, never asked to cancel, began a charge or an effect after each of these ends."""
        # A single moment is after an end only if it is later; a charge that takes time may start at the end.
        query = f"""SELECT id,
                (SELECT MAX(CASE WHEN at > start THEN start ELSE start - 1 END) FROM charge WHERE task_id = task.id),
                (SELECT MAX(at) - 1 FROM effect WHERE task_id = task.id AND NOT noop AND compensates IS NULL)
            FROM task WHERE id {among()} AND requested_at IS NULL"""
        rows = select(query, many(self.delegates))
        began = ((pk, [at for at in times if at is not None]) for pk, *times in rows)
        entries = [(max(times), pk, "", 1) for pk, times in began if times]
        return {pk: sums[""] for pk, sums in self._reach.sums(ends, entries).items()}
