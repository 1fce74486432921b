"""The warnings that a task carries, with their evidence."""

from itertools import islice
from typing import Any, NamedTuple

from django.http import QueryDict

from dashboard import wording
from dashboard.views import quotes
from tasks.queries import detail, graph
from tasks.queries.tasks import Ref, TaskView, TaskWarning, paths
from tasks.rules.access import Principal
from tasks.rules.lineage import LEVELS, Edge, in_play, would_be_automatic
from tasks.rules.review import OPEN
from tasks.rules.task import Task

MOST_WARNINGS = 10
MOST_COMPARED = 3  # quotes whose texts are shown at once; they are read again at each change
MOST_NAMED = 6  # artifacts, or steps at each end of a path
CHAT_DEPTH = 3  # turns that a warning has come down before it looks like a flagged conversation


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
    """The gravest, and among equals those whose source is nearest."""
    warnings = sorted(view.warnings, key=lambda warning: (LEVELS.index(warning.level), warning.depth))[:MOST_WARNINGS]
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
    rows, compared, chat = [], 0, _looks_like_a_chat(view, items, edges)
    for item in items:
        edge = edges.pop(item.warning.via_pk, None)
        quote = quotes.for_live_page(edge, compared >= MOST_COMPARED) if edge and edge.quoted else None
        compared += quote is not None
        rows.append((item, quote))
    return context | {"warnings": rows, "offer_automatic": chat}


def _looks_like_a_chat(view: TaskView, items: list[Explained], edges: dict[int, Edge]) -> bool:
    """Whether an open warning from an earlier turn of its conversation would go, were its references automatic."""
    here = (view.task.agent, view.task.context_id)
    turns = [
        (item.source, edges[item.warning.via_pk])
        for item in items
        if item.source and (item.source.agent, item.source.context_id) == here
        if item.warning.standing in OPEN and item.warning.depth >= CHAT_DEPTH and item.warning.via_pk in edges
    ]
    node = graph.nodes([view.pk]).get(view.pk) if turns else None
    return node is not None and any(would_be_automatic(source, edge, node) for source, edge in turns)


def _artifact(source: Task, artifact_id: str) -> tuple[str, str]:
    output = source.artifacts.get(artifact_id)
    return wording.output_name(source, artifact_id), "unknown" if output is None else wording.artifact_status(
        source, artifact_id
    )


def _shortened(path: list[Ref]) -> list[Ref | int]:
    left_out = len(path) - 2 * MOST_NAMED
    return [*path] if left_out < 2 else [*path[:MOST_NAMED], left_out, *path[-MOST_NAMED:]]
