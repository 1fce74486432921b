"""The side panel: why a task is warned, and what a link was a link to."""

from heapq import nsmallest
from itertools import islice, pairwise
from typing import Any, NamedTuple

from dashboard import wording
from dashboard.drawing.timeline import taken_at
from dashboard.views.lineage import words
from dashboard.views.lineage.asked import Asked
from tasks.rules.artifacts import status
from tasks.rules.lineage import Edge, in_play
from tasks.rules.task import Task
from tasks.rules.units import ALWAYS, Time
from tasks.store import graph, queries, timeline
from tasks.store.neighbourhood import Neighbourhood, Pair
from tasks.store.queries import Ref, Scope, TaskWarning

MOST = 8  # of each list
_PATH_ENDS = 3


class Used(NamedTuple):
    name: str
    status: str | None  # None: never seen


class Explained(NamedTuple):
    warning: TaskWarning
    meaning: str
    source: Task | None  # None: outside the viewer's scope
    via: Ref
    edge: Edge | None  # to `via`
    artifacts: list[Used]
    other_artifacts: int
    path: list[Ref | int]  # a number stands for that many tasks
    edge_url: str | None


class Seen(NamedTuple):
    """An artifact at the moment that a task took it up."""

    name: str
    at: Time
    declared: bool
    then: str  # "whole", "part", "latest", "absent", "unknown" or "unseen"
    delivered: timeline.Delivered | None = None
    status: str | None = None
    size: int = 0


def of_node(around: Neighbourhood, asked: Asked, key: int, scope: Scope) -> dict[str, Any]:
    member = around.members[key]
    found: dict[str, Any] = {"member": member, "links": _links(around, asked, key), "traced": set()}
    for view in queries.views([key] if member.known else [], scope):
        warnings = view.warnings[:MOST]
        paths = queries.paths([(key, warning.source.pk or 0) for warning in warnings], scope)
        for path in paths.values():
            found["traced"].update(pairwise(step.pk for step in path))
        found["view"], found["other_warnings"] = view, len(view.warnings) - len(warnings)
        found["warnings"] = [
            _explain(around, asked, key, warning, path) for warning, path in zip(warnings, paths.values(), strict=True)
        ]
    return found


def of_edge(around: Neighbourhood, asked: Asked, pair: Pair) -> dict[str, Any]:
    upstream, downstream = (around.members[key] for key in pair)
    link = around.links[pair]
    found: dict[str, Any] = {"upstream": upstream, "downstream": downstream, "link": link, "kinds": words.kinds(link)}
    if downstream.hidden:
        return found
    if upstream.unresolved:
        edge = timeline.edge_to_name(downstream.key, upstream.agent, upstream.id or "")
    else:
        edge = timeline.edge_to_task(downstream.key, upstream.key)
    found["edge"] = edge
    if edge and upstream.known:
        source = graph.folded([upstream.key])[upstream.key]
        ids = dict.fromkeys([*edge.declared, *source.artifacts])
        at = taken_at(edge)
        found |= {"source": source, "at": at, "timed": at != ALWAYS, "other_artifacts": max(0, len(ids) - 2 * MOST)}
        found["artifacts"] = [_seen(upstream.key, source, id, edge) for id in islice(ids, 2 * MOST)]
    return found


def _seen(pk: int, source: Task, artifact_id: str, edge: Edge) -> Seen:
    at = edge.declared.get(artifact_id, taken_at(edge))
    output = source.artifacts.get(artifact_id)
    if output is None:
        return Seen(artifact_id, at, True, "unseen")
    delivered = timeline.delivered(pk, output, at)
    if at == ALWAYS or (output.first_at > at and (output.first_in_snapshot or output.missing_beginning)):
        then = "unknown"  # It may have been there long before the dashboard saw it.
    elif output.first_at > at:
        then = "absent"
    elif output.changed_at > at:
        then = "part"
    else:
        then = "latest" if output.last_chunk_at is None else "whole"
    name, declared = output.name or artifact_id, artifact_id in edge.declared
    return Seen(name, at, declared, then, delivered, status(source, output), output.size)


def _explain(around: Neighbourhood, asked: Asked, key: int, warning: TaskWarning, path: list[Ref]) -> Explained:
    pk = warning.source.pk or 0
    source = None if warning.source.hidden else graph.folded([pk])[pk]
    edge = timeline.edge_to_task(key, warning.via_pk)
    used = []
    if source and edge and warning.depth == 1:
        dependent = graph.nodes([key])[key]
        for id in in_play(source, edge, dependent):
            output = source.artifacts.get(id)
            used.append(Used(output.name or id, status(source, output)) if output else Used(id, None))
    shown = nsmallest(MOST, used, key=lambda found: found.status == "whole")
    middle = len(path) - 2 * _PATH_ENDS
    steps: list[Ref | int] = [*path[:_PATH_ENDS], middle, *path[-_PATH_ENDS:]] if middle > 1 else [*path]
    url = asked.selecting((warning.via_pk, key)) if (warning.via_pk, key) in around.links else None
    meaning = wording.LEVELS[warning.level].meaning
    return Explained(warning, meaning, source, path[-2], edge, shown, len(used) - len(shown), steps, url)


def _links(around: Neighbourhood, asked: Asked, key: int) -> list[dict[str, Any]]:
    groups = []
    for (side, neighbours), title in zip(around.sides.items(), ("Rests on", "Rested on by"), strict=True):
        pairs = {other: (other, key) if side == "up" else (key, other) for other in neighbours.get(key, ())}
        rows = [
            (around.members[other], words.kinds(around.links[pair]), asked.selecting(pair))
            for other, pair in islice(pairs.items(), MOST)
        ]
        if rows:
            groups.append({"title": title, "rows": rows, "others": len(pairs) - len(rows)})
    return groups
