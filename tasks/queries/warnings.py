"""Works out the warnings on part of the graph, from its tasks and edges."""

from collections import defaultdict

from tasks.db.sql import Row, among, many, select_at_once
from tasks.queries import graph
from tasks.rules import access
from tasks.rules.lineage import SPREADING, Carrier, Warned, is_source, spread
from tasks.rules.review import OPEN, REVIEW, about, discarded_results, standing

COLUMNS = (
    "task_id",
    "source_id",
    *("via_id" if name == "via" else name for name in Warned._fields),
    "standing",
    "open",
)
Warnings = dict[tuple[int, int], Row]  # by (task, source)


def is_source_sql(task: str) -> str:
    """`rules.lineage.is_source`, for a row of the task table. A test holds the two equal."""
    return f"({task}.state IN ('canceled', 'failed') OR {task}.outcome = 'pending')"


def derive(region: set[int], scope: access.Scope = None) -> Warnings:
    """The warnings on a region. Those on the tasks that it rests on are taken as stored."""
    below = graph.edges_below(region, scope)
    outside = below.keys() - region
    nodes, (sources, checked) = graph.nodes_and_which([*region, *outside], is_source_sql("task"), "checked")
    known = defaultdict(list)
    query = f"SELECT source_id, level, task_id, depth, cleared, discards FROM warning WHERE task_id {among()}"
    for source, level, *carrier in select_at_once(6, query, many(outside)):
        if level in SPREADING:
            known[source].append(Carrier(*carrier))
    reviews, results = {}, defaultdict[str, dict[int, int]](dict)
    for pk, dependent in graph.folded(checked & region).items():
        reviews[pk] = dependent.decided(REVIEW)
        for subject, at in discarded_results(dependent).items():
            results[subject][pk] = at
    wanted: Warnings = {}
    for pk, source in graph.folded(sources & below.keys() | known.keys()).items():
        if is_source(source):
            subject = about(source.agent_first_name, source.id)
            for task, warned in spread(pk, source, nodes, below, known.get(pk, ()), results[subject]).items():
                found = standing(warned, reviews[task].get(subject) if task in reviews else None)
                wanted[task, pk] = (task, pk) + warned + (found, found in OPEN)  # noqa: RUF005
    return wanted
