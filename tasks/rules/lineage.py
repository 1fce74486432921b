"""Warnings: which tasks may rest on the output of one that was canceled or failed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from tasks.rules import discards
from tasks.rules.artifacts import status_if_stopped
from tasks.rules.events import Call, CallsSeen, Decision, Effect, Event, Spend
from tasks.rules.policy import Use, discarded_at, output_uses
from tasks.rules.task import SAID, Task
from tasks.rules.units import Time

Level: TypeAlias = Literal["confirmed", "likely", "inherited", "at_risk", "possible", "resumed"]
Evidence: TypeAlias = Literal["declared", "passage", "delegation", "reference"]

LEVELS: tuple[Level, ...] = ("confirmed", "likely", "inherited", "at_risk", "possible", "resumed")  # gravest first
SPREADING = frozenset({"confirmed", "likely", "inherited", "at_risk"})
_COSTS = frozenset({Spend, Call, CallsSeen, Effect})


class Node(Struct, frozen=True, gc=False):
    """The fields of a task that warnings are computed from."""

    name: str  # chooses among paths of equal length, so that the order of arrival does not
    state: str
    ended_at: Time | None
    requested_at: Time | None
    reach_at: Time | None  # since when its first output could be read
    context_id: str | None
    automatic: bool  # its agent adds references to every follow-up


class Edge(Struct, frozen=True, gc=False):
    """Every reference, delegation, declaration and quote from one task to one upstream task."""

    task: int
    target: int
    referenced_at: Time | None
    delegated_at: Time | None
    resumed_at: Time | None
    declared: Mapping[str, Time]  # by artifact id
    quoted: Mapping[str, Time] = {}
    shared: bool = False  # another task accounts for exactly the words that are quoted

    def merged(self, other: "Edge") -> "Edge":
        """One target can be named with its agent, named without it, and quoted."""
        declared, quoted = _union(self.declared, other.declared), self.quoted or other.quoted
        shared = self.shared or other.shared
        referenced_at = _earliest(self.referenced_at, other.referenced_at)
        delegated_at = _earliest(self.delegated_at, other.delegated_at)
        resumed_at = _earliest(self.resumed_at, other.resumed_at)
        return Edge(self.task, self.target, referenced_at, delegated_at, resumed_at, declared, quoted, shared)

    @property
    def taken_at(self) -> Time | None:
        """When the reference was taken. A delegation is a reference too."""
        return _earliest(self.referenced_at, self.delegated_at)

    @property
    def named(self) -> bool:
        """Whether the task named its target, and did not only quote it."""
        if self.referenced_at is not None:  # by far the most edges
            return True
        return bool(self.declared) or self.delegated_at is not None or self.resumed_at is not None

    @property
    def evidence(self) -> Evidence:
        if self.declared or self.resumed_at is not None:
            return "declared"
        return "passage" if self.quoted else "reference" if self.delegated_at is None else "delegation"


class Warned(NamedTuple):
    level: Level
    partial: bool | None
    via: int  # the task before this one on a shortest path from the source
    depth: int
    declared: int = 0  # artifacts of the source
    discarded: bool = False  # it used, or may have used, output that is marked not to be used, at any depth
    cleared: bool = False  # it rests only on artifacts that are marked safe
    evidence: Evidence | None = None  # None when it is inherited
    no_output: bool = False  # it went on without its delegate, of which nothing was within reach
    discards: str = ""  # the discards that it passes on, its own included: see `discards.write`


class Carrier(NamedTuple):
    """A task whose dependents inherit its warning."""

    task: int
    depth: int
    cleared: bool
    discards: str = ""


def resolve(own_agent: str, named_agent: str | None, candidates: Mapping[str, int]) -> int | None:
    """Which of the tasks with an id is meant. `candidates` has them by agent."""
    if named_agent is not None:
        return candidates.get(named_agent)
    if own_agent in candidates:
        return candidates[own_agent]
    return next(iter(candidates.values())) if len(candidates) == 1 else None


class HasOutcome(Protocol):
    @property
    def state(self) -> str | None: ...
    @property
    def outcome(self) -> str | None: ...


def is_source(task: HasOutcome) -> bool:
    """Whether warnings can start at this task."""
    return task.state in ("canceled", "failed") or task.outcome == "pending"


def bears_on_warnings(task: Task, events: Iterable[Event]) -> bool:
    """Whether new events can alter a warning in any other way than by changing the task's `Node` or its edges.

    Only decisions can, unless the task is a source. Then its output matters too, which only its costs leave alone.
    """
    if is_source(task):
        return any(type(fact) not in _COSTS for event in events for fact in (event.body, *event.carried))
    return any(type(event.body) is Decision for event in events)


def spread(
    source_id: int,
    source: Task,
    nodes: Mapping[int, Node],
    below: Mapping[int, Sequence[Edge]],
    known: Sequence[Carrier] = (),
    results: Mapping[int, Time] = {},
) -> dict[int, Warned]:
    """The warnings about one source, by task. A source that still runs is judged as if it were canceled now.

    `below` has each task's incoming edges. It may cover just a part of the graph: `known` then gives the
    carriers outside that part. `results` has the dependents whose result was discarded, and when.
    """
    use, edges = output_uses(source), below.get(source_id, ())
    gone = discarded_at(source, (id for edge in edges for id in edge.declared))
    judged = ((edge.task, _direct(source, use, gone, edge, nodes[edge.task])) for edge in edges)
    direct = {task: warned for task, warned in judged if warned}
    if source.ended_at is None:
        direct = {task: w._replace(level="at_risk") for task, w in direct.items() if w.level in SPREADING}
        return _add_inherited(source_id, source, nodes, below, direct, known)
    warnings = _add_inherited(source_id, source, nodes, below, direct, known)
    if "safe" in use.values():
        unsafe = {task: warned for task, warned in direct.items() if not warned.cleared}
        left = _add_inherited(source_id, source, nodes, below, unsafe, [c for c in known if not c.cleared])
        warnings = {task: warned._replace(cleared=task not in left) for task, warned in warnings.items()}
    if gone or results or any(carrier.discards for carrier in known):
        warnings |= _with_discards(source, nodes, below, warnings, direct, known, results)
    return warnings


def _with_discards(
    source: Task,
    nodes: Mapping[int, Node],
    below: Mapping[int, Sequence[Edge]],
    warnings: Mapping[int, Warned],
    direct: Mapping[int, Warned],
    known: Sequence[Carrier],
    results: Mapping[int, Time],
) -> dict[int, Warned]:
    """The warnings that discards reach. They go down every edge that a warning can, not only the shortest path."""

    def heirs(carrier: int) -> Iterator[int]:
        edges = (edge for edge in below.get(carrier, ()) if edge.task in warnings)
        return (edge.task for edge in edges if _inherits(source, edge, nodes[carrier], nodes[edge.task]))

    own = {task: at for task, at in results.items() if task in warnings and warnings[task].level in SPREADING}
    starts: dict[Time, list[int]] = defaultdict(list)
    for task, warned in direct.items():
        for at in discards.read(warned.discards):
            starts[at].append(task)
    for task, at in own.items():
        starts[at].extend(heirs(task))
    for carrier in known:
        for at in discards.read(carrier.discards):
            starts[at].extend(heirs(carrier.task))
    reached = discards.reach(starts, heirs)
    found = {task: warnings[task]._replace(discards=discards.write([at])) for task, at in own.items()}
    for task, times in reached.items():
        handed = discards.write([*times, own[task]] if task in own else times)
        found[task] = warnings[task]._replace(discarded=True, cleared=False, discards=handed)
    return found


def _add_inherited(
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
    for task, depth, *_ in known:
        carriers[depth].append(task)
    depth = 0
    while carriers:
        depth += 1
        for carrier in sorted(filter(below.__contains__, carriers.pop(depth, ())), key=lambda task: nodes[task].name):
            inherited, above = None, nodes[carrier]
            for edge in below[carrier]:
                if (task := edge.task) not in reached and _inherits(source, edge, above, nodes[task]):
                    reached.add(task)
                    warnings[task] = inherited = inherited or Warned(level, None, carrier, depth + 1)
                    carriers[depth + 1].append(task)
    return warnings


def in_play(source: Task, edge: Edge, dependent: Node) -> Mapping[str, Time | None]:
    """The artifacts that a dependent may have read, each with the time from which it may have."""
    if used := _used(source, edge, source.context_id, dependent):
        return used
    if not edge.named:
        return edge.quoted
    since = _earliest(edge.taken_at, edge.resumed_at)
    return {id: since for id, reach_at in source.reach.items() if _no_later(reach_at, dependent)} or edge.quoted


def _used(source: Task, edge: Edge, context_id: str | None, dependent: Node) -> Mapping[str, Time]:
    """What a dependent is known to have taken from the edge's target, which is in that context."""
    if not edge.quoted or edge.shared:
        return edge.declared
    quoted, end = edge.quoted, source.ended_at
    if dependent.automatic and end is not None and context_id is not None and context_id == dependent.context_id:
        quoted = {id: at for id, at in quoted.items() if at <= end}  # Chats resend their history.
    return _union(edge.declared, quoted)


def _direct(
    source: Task, use: Mapping[str, Use], gone: Mapping[str, Time], edge: Edge, dependent: Node
) -> Warned | None:
    artifacts = in_play(source, edge, dependent)
    partial = _partial(source, artifacts)
    used = _used(source, edge, source.context_id, dependent)
    level: Level
    if edge.resumed_at is not None and not any(id in gone or _status(source, id) == "cut" for id in used):
        level = "resumed"
    elif used:
        level = "confirmed"
    elif _went_on(source, edge, dependent):
        level = "likely"
    elif not artifacts:
        return None
    elif not edge.named or _merely_automatic(source, edge, dependent):
        level = "possible"
    else:
        early = source.ended_at is None or (edge.taken_at is not None and edge.taken_at < source.ended_at)
        level = "likely" if early or partial else "possible"
    times = [gone[id] for id in artifacts if id in gone]
    cleared = not times and _marked_safe(use, artifacts, edge)
    no_output, handed = level == "likely" and not artifacts, discards.write(times) if level in SPREADING else ""
    return Warned(level, partial, edge.target, 1, len(used), bool(times), cleared, edge.evidence, no_output, handed)


def _marked_safe(use: Mapping[str, Use], artifacts: Mapping[str, Time | None], edge: Edge) -> bool:
    """Status messages are mostly progress notes. They must be marked safe only if quoted, or the only output."""
    aside = len(artifacts) > 1 and SAID not in edge.quoted
    return {use.get(id) for id in artifacts if not (aside and id == SAID)} == {"safe"}


def _went_on(source: Task, edge: Edge, parent: Node) -> bool:
    """Whether a parent had neither ended nor been asked to cancel by the time its delegate was canceled."""
    if edge.delegated_at is None or source.state == "failed":
        return False
    stopped_at = _earliest(parent.ended_at, parent.requested_at)
    return stopped_at is None or (source.ended_at is not None and stopped_at > source.ended_at)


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
    if (edge.declared or edge.quoted) and _used(source, edge, carrier.context_id, dependent):
        return True
    if not edge.named or (dependent.automatic and _merely_automatic(source, edge, dependent)):
        return False
    if carrier.state == "completed" and _no_later(carrier.ended_at, dependent):
        return True
    return _no_later(carrier.reach_at, dependent)


def would_be_automatic(source: Task, edge: Edge, dependent: Node) -> bool:
    """Whether an edge would stop passing a source's warning on, were its agent's references marked automatic."""
    if dependent.automatic or edge.declared:
        return False
    return _merely_automatic(source, edge, replace(dependent, automatic=True))


def _merely_automatic(source: Task, edge: Edge, dependent: Node) -> bool:
    if not dependent.automatic or edge.delegated_at is not None or edge.resumed_at is not None:
        return False
    return source.ended_at is not None and edge.referenced_at is not None and edge.referenced_at > source.ended_at


def _no_later(time: Time | None, dependent: Node) -> bool:
    return time is not None and (dependent.ended_at is None or time <= dependent.ended_at)


def _union(first: Mapping[str, Time], second: Mapping[str, Time]) -> Mapping[str, Time]:
    return {**first, **{id: min(at, first.get(id, at)) for id, at in second.items()}}


def _earliest(first: Time | None, second: Time | None) -> Time | None:
    return second if first is None else first if second is None else min(first, second)
