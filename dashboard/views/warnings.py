"""The warnings that a task carries, with their evidence."""

from itertools import islice
from typing import Any, NamedTuple

from django.http import QueryDict

from dashboard import wording
from dashboard.views import quotes
from tasks.queries import detail, graph
from tasks.queries.tasks import Ref, TaskView, TaskWarning, paths
from tasks.rules.access import Principal
from tasks.rules.lineage import Edge, in_play
from tasks.rules.task import Task

MOST_WARNINGS = 10
MOST_COMPARED = 3  # quotes whose texts are shown at once; they are read again at each change
MOST_NAMED = 6  # artifacts, or steps at each end of a path


class Explained(NamedTuple):
    warning: TaskWarning
    label: wording.Label
    path: list[Ref | int]  # a number stands for steps that are left out
    source: Task | None  # None when the viewer may not see it
    edge: Edge | None  # None when it is reached through other tasks
    artifacts: list[tuple[str, str]]  # the name and status of each that may have been read
    more_artifacts: int
    quoted: bool  # those are the ones that it quotes


def received(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    warnings = view.warnings[:MOST_WARNINGS]
    if not warnings:
        return {"warnings": []}
    routes = paths(((view.pk, warning.source.pk or 0) for warning in warnings), principal.agents)
    sources = graph.folded({warning.source.pk or 0 for warning in warnings if not warning.source.hidden})
    edges = detail.edges_from(view.pk, {w.source.pk or 0 for w in warnings if w.depth == 1}, principal.agents)
    node = graph.nodes([view.pk])[view.pk]
    explained = []
    for warning in warnings:
        pk = warning.source.pk or 0
        source, edge = sources.get(pk), edges.get(pk)
        read = in_play(source, edge, node) if source and edge else {}
        named = [_artifact(source, artifact_id) for artifact_id in islice(read, MOST_NAMED)] if source else []
        label, path = wording.level_label(warning), _shortened(routes[view.pk, pk])
        quoted = bool(edge and read and read.keys() <= edge.quoted.keys())
        explained.append(Explained(warning, label, path, source, edge, named, len(read) - len(named), quoted))
    return {"warnings": explained, "more_warnings": len(view.warnings) - len(warnings)}


def with_quotes(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    """`received`, each with the quote through which it came, if it is the first to have come that way."""
    context = received(view, principal, params)
    items = context["warnings"]
    edges = detail.edges_from(view.pk, {item.warning.via_pk for item in items}, principal.agents) if items else {}
    rows, compared = [], 0
    for item in items:
        edge = edges.pop(item.warning.via_pk, None)
        quote = quotes.for_live_page(edge, compared >= MOST_COMPARED) if edge and edge.quoted else None
        compared += quote is not None
        rows.append((item, quote))
    return context | {"warnings": rows}


def _artifact(source: Task, artifact_id: str) -> tuple[str, str]:
    output = source.artifacts.get(artifact_id)
    return wording.output_name(source, artifact_id), "unknown" if output is None else wording.artifact_status(
        source, artifact_id
    )


def _shortened(path: list[Ref]) -> list[Ref | int]:
    left_out = len(path) - 2 * MOST_NAMED
    return [*path] if left_out < 2 else [*path[:MOST_NAMED], left_out, *path[-MOST_NAMED:]]
