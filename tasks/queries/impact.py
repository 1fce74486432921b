"""What rests on a task."""

from tasks.queries import graph, scoped
from tasks.rules import access
from tasks.rules.lineage import Warned, is_source, spread


def impact(pk: int, scope: access.Scope) -> dict[int, Warned]:
    """The tasks that are warned about this one or, while it runs, that a cancel would put at risk."""
    task = graph.folded([pk])[pk]
    if is_source(task):
        rows = scoped.warnings(scope, about=[pk]).values_list("task_id", *Warned._fields)
        return {row[0]: Warned._make(row[1:]) for row in rows}
    if task.ended_at is not None:
        return {}
    region = graph.descendants([pk], scope=scope)
    return spread(pk, task, graph.nodes(region), graph.edges_below(region, scope))
