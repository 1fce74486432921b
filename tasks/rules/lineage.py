"""Warnings: which tasks may rest on the output of one that was canceled or failed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from tasks.rules.artifacts import status_if_stopped
from tasks.rules.policy import Use, uses
from tasks.rules.task import Task
from tasks.rules.units import Time

Level: TypeAlias = Literal["confirmed", "likely", "inherited", "at_risk", "possible", "resumed"]

LEVELS: tuple[Level, ...] = ("confirmed", "likely", "inherited", "at_risk", "possible", "resumed")  # gravest first
SPREADING = frozenset({"confirmed", "likely", "inherited", "at_risk"})


class Node(Struct, frozen=True, gc=False):
    """The little that must be known of each task in a graph."""

    name: str  # chooses among paths of equal length, so that the order of arrival does not
    state: str
    ended_at: Time | None
    reach_at: Time | None  # since when its first artifact could be read
    automatic: bool  # its agent adds references to every follow-up


class Edge(Struct, frozen=True, gc=False):
    """All that one task has said about one task upstream of it."""

    task: int
    target: int
    referenced_at: Time | None
    delegated_at: Time | None
    resumed_at: Time | None
    declared: Mapping[str, Time]

    def merged(self, other: "Edge") -> "Edge":
        """One target can be named in two ways: with its agent and without."""
        declared = {**self.declared}
        for artifact_id, at in other.declared.items():
            declared[artifact_id] = min(at, declared.get(artifact_id, at))
        referenced_at = _earliest(self.referenced_at, other.referenced_at)
        delegated_at = _earliest(self.delegated_at, other.delegated_at)
        resumed_at = _earliest(self.resumed_at, other.resumed_at)
        return Edge(self.task, self.target, referenced_at, delegated_at, resumed_at, declared)

    @property
    def taken_at(self) -> Time | None:
        """When the reference was taken. A delegation is a reference too."""
        return _earliest(self.referenced_at, self.delegated_at)


class Warned(NamedTuple):
    level: Level
    partial: bool | None
    via: int  # the task before this one on a shortest path from the source
    depth: int
    declared: int = 0  # artifacts of the source
    discarded: bool = False  # it used, or may have used, an artifact that is marked not to be used
    cleared: bool = False  # it rests only on artifacts that are marked safe


class Carrier(NamedTuple):
    """A task whose warning spreads."""

    task: int
    depth: int
    cleared: bool


def resolve(own_agent: str, named_agent: str | None, candidates: Mapping[str, int]) -> int | None:
    """Which of the tasks with an id is meant. `candidates` has them by agent."""
    if named_agent is not None:
        return candidates.get(named_agent)
    if own_agent in candidates:
        return candidates[own_agent]
    return next(iter(candidates.values())) if len(candidates) == 1 else None


def is_source(task: Task) -> bool:
    return task.state in ("canceled", "failed") or task.outcome == "pending"


def spread(
    source_id: int,
    source: Task,
    nodes: Mapping[int, Node],
    below: Mapping[int, Sequence[Edge]],
    known: Sequence[Carrier] = (),
) -> dict[int, Warned]:
    """The warnings about one source, by task. A source that still runs is judged as if it were canceled now.

    `below` has each task's incoming edges. It may cover just a part of the graph: `known` then gives the
    carriers outside that part.
    """
    use = uses(source)
    judged = ((edge.task, _direct(source, use, edge, nodes[edge.task])) for edge in below.get(source_id, ()))
    direct = {task: warned for task, warned in judged if warned}
    if source.ended_at is None:
        direct = {task: w._replace(level="at_risk") for task, w in direct.items() if w.level in SPREADING}
        return _hand_down(source_id, source, nodes, below, direct, known)
    warnings = _hand_down(source_id, source, nodes, below, direct, known)
    if "safe" in use.values():
        unsafe = {task: warned for task, warned in direct.items() if not warned.cleared}
        left = _hand_down(source_id, source, nodes, below, unsafe, [c for c in known if not c.cleared])
        return {task: warned._replace(cleared=task not in left) for task, warned in warnings.items()}
    return warnings


def _hand_down(
    source_id: int,
    source: Task,
    nodes: Mapping[int, Node],
    below: Mapping[int, Sequence[Edge]],
    direct: Mapping[int, Warned],
    known: Sequence[Carrier],
) -> dict[int, Warned]:
    """Add the inherited warnings to the direct ones, nearest first."""
    level: Level = "at_risk" if source.ended_at is None else "inherited"
    warnings = dict(direct)
    carriers = defaultdict(list, {1: [task for task, warned in direct.items() if warned.level in SPREADING]})
    reached = {source_id, *carriers[1]}
    for task, depth, _ in known:
        carriers[depth].append(task)
    depth = 0
    while carriers:
        depth += 1
        for carrier in sorted(filter(below.__contains__, carriers.pop(depth, ())), key=lambda task: nodes[task].name):
            inherited, above = Warned(level, None, carrier, depth + 1), nodes[carrier]
            for edge in below[carrier]:
                if (task := edge.task) not in reached and _inherits(source, edge, above, nodes[task]):
                    reached.add(task)
                    warnings[task] = inherited
                    carriers[depth + 1].append(task)
    return warnings


def in_play(source: Task, edge: Edge, dependent: Node) -> Mapping[str, Time | None]:
    """The artifacts that a dependent may have read, each with the time from which it may have."""
    if edge.declared:
        return edge.declared
    since = _earliest(edge.taken_at, edge.resumed_at)
    return {id: since for id, output in source.artifacts.items() if _no_later(output.reach_at, dependent)}


def _direct(source: Task, use: Mapping[str, Use], edge: Edge, dependent: Node) -> Warned | None:
    artifacts = in_play(source, edge, dependent)
    partial = _partial(source, artifacts)
    level: Level
    if edge.resumed_at is not None and not any(_status(source, id) == "cut" for id in edge.declared):
        level = "resumed"
    elif edge.declared:
        level = "confirmed"
    elif not artifacts:
        return None
    elif _merely_automatic(source, edge, dependent):
        level = "possible"
    else:
        early = source.ended_at is None or (edge.taken_at is not None and edge.taken_at < source.ended_at)
        level = "likely" if early or partial else "possible"
    used = {use.get(id) for id in artifacts}
    return Warned(level, partial, edge.target, 1, len(edge.declared), "discarded" in used, used == {"safe"})


def _partial(source: Task, artifacts: Mapping[str, Time | None]) -> bool | None:
    partial: bool | None = False
    for artifact_id, since in artifacts.items():
        status = _status(source, artifact_id)
        if status == "cut":
            return True
        if status == "unknown":
            partial = None
            continue
        output = source.artifacts[artifact_id]
        in_pieces = output.updates > 1 or (output.first_in_snapshot and output.appended)
        if in_pieces and since is not None and (output.last_chunk_at or since) > since:
            return True
    return partial


def _status(source: Task, artifact_id: str) -> str:
    output = source.artifacts.get(artifact_id)
    return "unknown" if output is None else status_if_stopped(source, output)


def _inherits(source: Task, edge: Edge, carrier: Node, dependent: Node) -> bool:
    if edge.declared:
        return True
    if dependent.automatic and _merely_automatic(source, edge, dependent):
        return False
    if _no_later(carrier.reach_at, dependent):
        return True
    return carrier.state == "completed" and _no_later(carrier.ended_at, dependent)


def _merely_automatic(source: Task, edge: Edge, dependent: Node) -> bool:
    if not dependent.automatic or edge.delegated_at is not None or edge.resumed_at is not None:
        return False
    return source.ended_at is not None and edge.referenced_at is not None and edge.referenced_at > source.ended_at


def _no_later(time: Time | None, dependent: Node) -> bool:
    return time is not None and (dependent.ended_at is None or time <= dependent.ended_at)


def _earliest(first: Time | None, second: Time | None) -> Time | None:
    return second if first is None else first if second is None else min(first, second)
