"""All that lies upstream and downstream of a task, or of the tasks of a context, as one viewer may see it."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple, get_args

from django.db.models import BooleanField, Count, Exists, OuterRef
from django.db.models.expressions import RawSQL

from tasks.db.sql import among, many, select
from tasks.models.log import TaskRow
from tasks.queries import graph, links, scoped, visibility
from tasks.queries.graph import Side
from tasks.queries.links import Links
from tasks.queries.tasks import pks_named
from tasks.queries.visibility import can_see, visible_to
from tasks.queries.warnings import is_source_sql
from tasks.rules.access import Scope
from tasks.rules.lineage import LEVELS, SPREADING, Level, is_source
from tasks.rules.review import OPEN, Standing
from tasks.wire.text import clean

_SETTLED = frozenset(get_args(Standing)) - OPEN - {"note"}


class Member(NamedTuple):
    """A task. One outside the viewer's scope has nothing but its key; an unresolved id has a negative key."""

    key: int
    agent: str | None = None
    id: str | None = None
    state: str | None = None
    outcome: str | None = None
    doubt: str | None = None
    # Of the warning that most needs a person:
    level: str | None = None
    standing: str | None = None
    discarded: bool = False
    no_output: bool = False
    evidence: str | None = None

    @property
    def pk(self) -> int | None:
        return self.key if self.key > 0 else None

    @property
    def hidden(self) -> bool:
        return self.id is None

    @property
    def unresolved(self) -> bool:
        return self.key < 0 and not self.hidden

    @property
    def known(self) -> bool:
        return self.state is not None

    @property
    def warned(self) -> bool:
        return self.level in SPREADING and self.standing not in _SETTLED


class Reach(NamedTuple):
    distance: int
    via: int  # the next task on a shortest way back to a root


class Start(NamedTuple):
    pk: int
    readers: int  # tasks that rest directly on it
    warned: int


class Neighbourhood:
    def __init__(
        self, roots: list[int], links: Links, members: Mapping[int, Member], cut_at: int | None = None
    ) -> None:
        self.roots, self.links, self.members = roots, links, members
        self.cut_at = cut_at  # One side has more tasks than this, and only the nearest were read.

    @cached_property
    def sides(self) -> dict[Side, dict[int, list[int]]]:
        up = {task: sorted(targets) for task, targets in sorted(self.links.targets.items())}
        down: dict[int, list[int]] = defaultdict(list)
        for task, targets in up.items():
            for target in targets:
                down[target].append(task)
        return {"up": up, "down": dict(down)}

    @cached_property
    def reach(self) -> dict[Side, dict[int, Reach]]:
        """A task in a cycle with a root is on both sides."""
        return {side: _distances(self.roots, neighbours) for side, neighbours in self.sides.items()}

    @cached_property
    def keys(self) -> list[int]:
        """The roots, then what they rest on, then what rests on them, the nearest first."""
        return list(dict.fromkeys([*self.roots, *self.reach["up"], *self.reach["down"]]))

    def narrowed(self) -> "Neighbourhood":
        """What can be reached from the roots."""
        kept = self.links.within(set(self.keys))
        return self if len(kept) == len(self.links) else Neighbourhood(self.roots, kept, self.members, self.cut_at)

    def only_marked(self) -> "Neighbourhood":
        involved = [key for key in self.roots if is_source(self.members[key]) or self.members[key].level in SPREADING]
        roots = involved if len(self.roots) > 1 else self.roots
        return Neighbourhood(roots, self.links.marked(), self.members, self.cut_at).narrowed()


def around_task(pk: int, scope: Scope, most: int) -> Neighbourhood:
    return _load([pk], scope, most)


def around_name(agent: str, task_id: str, scope: Scope, most: int) -> Neighbourhood | None:
    return _around(pks_named(agent, task_id, scope), scope, most)


def around_context(context_id: str, scope: Scope, most: int) -> Neighbourhood | None:
    rows = visible_to(scope, TaskRow.objects).filter(context_id=clean(context_id))
    return _around(sorted(rows.values_list("pk", flat=True)), scope, most)


def starting_points(scope: Scope, limit: int) -> list[Start]:
    """The newest tasks that others are warned about; then, if there is room, the newest that others rest on."""
    warnings, edges = scoped.warnings(scope).filter(level__in=SPREADING), visibility.edges(scope)
    newest = visible_to(scope, TaskRow.objects).order_by("-started_at", "-pk").values_list("pk", flat=True)
    stopped = RawSQL(is_source_sql("task"), (), BooleanField())
    pks = list(newest.filter(stopped, Exists(warnings.filter(source=OuterRef("pk"))))[:limit])
    pks += newest.exclude(pk__in=pks).filter(Exists(edges.filter(target=OuterRef("pk"))))[: limit - len(pks)]
    warned = dict(warnings.filter(source__in=pks).values_list("source").annotate(Count("task")))
    direct = dict(edges.filter(target__in=pks).values_list("target").annotate(Count("task", distinct=True)))
    return [Start(pk, direct.get(pk, 0), warned.get(pk, 0)) for pk in pks]


def _around(roots: list[int], scope: Scope, most: int) -> Neighbourhood | None:
    return _load(roots, scope, most) if roots else None


def _load(roots: list[int], scope: Scope, most: int) -> Neighbourhood:
    room, seen = len(roots) + most, visibility.edge_condition(scope)
    sides = [graph.walk(roots, side, scope, room + 1) for side in get_args(Side)]
    cut_at = most if any(len(side) > room for side in sides) else None
    pks = {pk for side in sides for pk in side[:room]}
    warnings = scoped.warning_table(scope, on=pks)
    targets = links.resolved(pks, seen)
    named = pks.union(*targets.values())
    members = dict(_members(named, scope, warnings))
    for task, agent, task_id, kinds in links.unresolved(pks, seen):
        if not members[task].hidden:
            key = _unresolved_key(agent, task_id)
            members[key] = Member(key, agent, task_id) if can_see(scope, agent) else Member(key)
            targets[task][key] = targets[task].get(key, 0) | kinds
    shown = {task: dict.fromkeys(found, 0) if members[task].hidden else found for task, found in targets.items()}
    return Neighbourhood(roots, Links(shown, links.marking(named, warnings)), members, cut_at).narrowed()


def _unresolved_key(agent: str | None, task_id: str) -> int:
    """The same in every view, so that a URL can select it."""
    return -1 - int.from_bytes(blake2b(repr((agent, task_id)).encode(), digest_size=6).digest())


def _members(pks: Collection[int], scope: Scope, warnings: str) -> Iterator[tuple[int, Member]]:
    query = f"""SELECT DISTINCT task_id, level, standing, discarded, no_output, evidence
                FROM {warnings} w WHERE task_id {among()}"""
    mildest_first = sorted(select(query, many(pks)), key=lambda row: _gravity(*row[1:]))
    gravest = {
        pk: (level, standing, bool(discarded), bool(no_output), evidence)
        for pk, level, standing, discarded, no_output, evidence in mildest_first
    }
    query = f"""SELECT task.id, agent.name, a2a_id, state, outcome, {graph.DOUBT} FROM task
                JOIN tasks_agent agent ON agent.id = task.agent_id WHERE task.id {among()}"""
    for pk, agent, task_id, *standing in select(query, many(pks)):
        allowed = can_see(scope, agent)
        yield pk, Member(pk, agent, task_id, *standing, *gravest.get(pk, ())) if allowed else Member(pk)


def _gravity(level: Level, standing: str, discarded: bool, no_output: bool, evidence: str | None) -> tuple[object, ...]:
    return (
        level in SPREADING and standing not in _SETTLED,
        discarded,
        -LEVELS.index(level),
        standing,
        not no_output,
        evidence or "",
    )


def _distances(roots: Sequence[int], neighbours: Mapping[int, Sequence[int]]) -> dict[int, Reach]:
    found: dict[int, Reach] = {}
    seen = set(roots)
    queue = deque((root, 0) for root in roots)
    while queue:
        task, distance = queue.popleft()
        for other in neighbours.get(task, ()):
            if other not in seen:
                seen.add(other)
                found[other] = Reach(distance + 1, task)
                queue.append((other, distance + 1))
    return found
