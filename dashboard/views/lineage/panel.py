"""The side panel: why a task is warned, and what a link was a link to."""

from itertools import islice, pairwise
from typing import Any, NamedTuple

from django.http import QueryDict

from dashboard import wording
from dashboard.drawing.timeline import taken_at
from dashboard.views import quotes
from dashboard.views.lineage import words
from dashboard.views.lineage.options import Options
from dashboard.views.warnings import received
from tasks.derived import freshness
from tasks.queries import detail, graph, tasks, timeline
from tasks.queries.links import Pair
from tasks.queries.neighbourhood import Neighbourhood
from tasks.rules import access
from tasks.rules.access import Principal
from tasks.rules.lineage import Edge
from tasks.rules.policy import output_uses
from tasks.rules.task import SAID, Task
from tasks.rules.units import ALWAYS, Time

MOST = 8  # of each list


class Seen(NamedTuple):
    """An artifact at the moment that a task took it up."""

    name: str
    at: Time
    taken: str  # "Use declared", "Quoted" or ""
    then: str  # "whole", "part", "latest", "absent", "unknown", "unseen" or "said"
    delivered: timeline.Delivered | None = None
    status: str | None = None
    size: int = 0
    discarded: bool = False


def of_node(around: Neighbourhood, options: Options, key: int, principal: Principal) -> dict[str, Any]:
    member = around.members[key]
    found: dict[str, Any] = {"member": member, "links": _links(around, options, key)}
    if not member.known:
        return found
    (view,) = tasks.views([key], principal.agents, freshness.for_page)
    items = received(view, principal, QueryDict())["warnings"]
    edges = detail.edges_from(key, {item.warning.via_pk for item in items}, principal.agents)
    warnings, traced = [], set[tuple[int | None, int | None]]()
    for item in items:
        warning, last = item.warning, (item.warning.via_pk, key)
        traced.update(pairwise(None if isinstance(step, int) else step.pk for step in item.path))
        warnings.append(
            {
                "item": item,
                "via": item.path[-2],
                "edge": edges.get(warning.via_pk),
                "edge_url": options.selecting(last) if last in around.links else None,
            }
        )
    others = len(view.warnings) - len(items)
    return found | {"view": view, "warnings": warnings, "other_warnings": others, "traced": traced}


def of_edge(around: Neighbourhood, options: Options, pair: Pair, scope: access.Scope) -> dict[str, Any]:
    upstream, downstream = (around.members[key] for key in pair)
    link = around.links[pair]
    found: dict[str, Any] = {"upstream": upstream, "downstream": downstream, "link": link, "kinds": words.kinds(link)}
    if downstream.hidden:
        return found
    if upstream.unresolved:
        edge = timeline.edge_to_name(downstream.key, upstream.agent, upstream.id or "")
    else:
        edge = detail.edges_from(downstream.key, {upstream.key}, scope).get(upstream.key)
    found |= {"edge": edge, "quote": quotes.for_live_page(edge) if edge and edge.quoted else None}
    if edge and upstream.known:
        source = graph.folded([upstream.key])[upstream.key]
        ids = dict.fromkeys([*edge.declared, *edge.quoted, *source.reach])
        at = taken_at(edge)
        found |= {"source": source, "at": at, "timed": at != ALWAYS, "other_artifacts": max(0, len(ids) - 2 * MOST)}
        use = output_uses(source)
        found["artifacts"] = [
            _seen(upstream.key, source, id, edge, use.get(id) == "discarded") for id in islice(ids, 2 * MOST)
        ]
    return found


def _seen(pk: int, source: Task, artifact_id: str, edge: Edge, discarded: bool) -> Seen:
    at = edge.declared.get(artifact_id, edge.quoted.get(artifact_id, taken_at(edge)))
    taken = "Use declared" if artifact_id in edge.declared else "Quoted" if artifact_id in edge.quoted else ""
    name, output = wording.output_name(source, artifact_id), source.artifacts.get(artifact_id)
    if artifact_id == SAID:
        said = timeline.said_by(pk, at)
        then = "said" if said else "unknown" if ALWAYS in (at, source.said_at) else "absent"
        return Seen(name, at, taken, then, said, discarded=discarded)
    if output is None:
        return Seen(name, at, taken, "unseen")
    delivered = timeline.delivered(pk, output, at)
    if at == ALWAYS or (output.first_at > at and (output.first_in_snapshot or output.missing_beginning)):
        then = "unknown"  # It may have been there long before the dashboard saw it.
    elif output.first_at > at:
        then = "absent"
    elif output.changed_at > at:
        then = "part"
    else:
        then = "latest" if output.last_chunk_at is None else "whole"
    return Seen(name, at, taken, then, delivered, wording.artifact_status(source, artifact_id), output.size, discarded)


def _links(around: Neighbourhood, options: Options, key: int) -> list[dict[str, Any]]:
    groups = []
    for (side, neighbours), title in zip(around.sides.items(), ("Rests on", "Rested on by"), strict=True):
        pairs = {other: (other, key) if side == "up" else (key, other) for other in neighbours.get(key, ())}
        rows = [
            (around.members[other], words.kinds(around.links[pair]), options.selecting(pair))
            for other, pair in islice(pairs.items(), MOST)
        ]
        if rows:
            groups.append({"title": title, "rows": rows, "others": len(pairs) - len(rows)})
    return groups
