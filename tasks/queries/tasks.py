"""Tasks as a reader may see them. A task outside the reader's scope is never named."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from django.db.models import QuerySet

from tasks.clock import now
from tasks.db.prepared import prepared
from tasks.db.sql import among, many, postgres, select
from tasks.eventlog import names
from tasks.models.log import TaskRow
from tasks.queries import graph, scoped, visibility
from tasks.queries.visibility import can_see, visible_to
from tasks.rules import artifacts, review, safety
from tasks.rules.access import Scope
from tasks.rules.checks import CHECKS, SET_ASIDE, Failed
from tasks.rules.lineage import LEVELS, Evidence, Level, Warned
from tasks.rules.refusals import unknown_task
from tasks.rules.task import Task
from tasks.wire.text import clean

Wait: TypeAlias = Callable[[], object] | None  # a function of `tasks.derived.freshness`

MOST_STEPS = 200_000  # of paths, in one portion of tasks
_WARNING_STEPS = 20  # a warning itself costs about as much as this many


class Ref(NamedTuple):
    pk: int | None  # None: no such task is known
    agent: str | None
    id: str | None
    hidden: bool = False


class TaskWarning(NamedTuple):
    source: Ref
    cause: str  # "canceled" or "failed"
    level: Level
    partial: bool | None
    depth: int
    via_pk: int
    discarded: bool = False
    standing: review.Standing = "open"
    subject: str = ""  # of a decision about it
    weight: str = ""
    evidence: Evidence | None = None
    no_output: bool = False


@dataclass(slots=True)
class TaskView:
    pk: int
    task: Task
    warnings: list[TaskWarning] = field(default_factory=list)  # gravest first
    checks: list[Failed] = field(default_factory=list)
    references: list[Ref] = field(default_factory=list)
    cut_copies: dict[str, Ref] = field(default_factory=dict)  # by artifact id: the earlier task that left it cut
    open_dependents: bool = False  # a warning about this task still needs a person
    behind: bool = False  # a page's wait ran out, so warnings and checks may be missing

    @property
    def standings(self) -> safety.Warnings:
        return [(warning.level, warning.standing, warning.discarded) for warning in self.warnings]

    @property
    def set_aside(self) -> Failed | None:
        return next((check for check in self.checks if check.name == SET_ASIDE), None)

    @property
    def settled(self) -> bool | None:
        """Whether nothing of a canceled task is open. None for any other task."""
        if self.task.state != "canceled":
            return None
        return not (self.open_dependents or any(check.open for check in self.checks))


def task_named(scope: Scope, agent: str, task_id: str, wait: Wait = None) -> TaskView:
    """A task outside the scope is refused exactly as one that does not exist."""
    if view := get_task(agent, task_id, scope, wait):
        return view
    raise unknown_task()


def get_task(agent: str, task_id: str, scope: Scope, wait: Wait = None) -> TaskView | None:
    return next(iter(views(pks_named(agent, task_id, scope), scope, wait)), None)


def pks_named(agent: str, task_id: str, scope: Scope) -> list[int]:
    """One at most. A name that the agent had before a rename finds it too."""
    agent, task_id = clean(agent), clean(task_id)
    rows = _named(scope, agent=agent, id=task_id) or _named(scope, agent=names.load().current(agent), id=task_id)
    return [pk for (pk,) in rows]


@prepared
def _named(scope: Scope, *, agent: str, id: str) -> QuerySet:
    return visible_to(scope, TaskRow.objects).filter(a2a_id=id, agent__name=agent).values_list("pk")


def views(pks: Sequence[int], scope: Scope, wait: Wait = None, about: Collection[int] | None = None) -> list[TaskView]:
    """In the order given, in a fixed number of queries. `wait` runs after the states are read.

    With `about`, they have only their warnings about those tasks.
    """
    found = {pk: TaskView(pk, task) for pk, task in graph.folded(pks).items() if can_see(scope, task.agent)}
    if wait and wait() is False:
        for view in found.values():
            view.behind = True
    if found:
        _add_warnings(found, scope, about)
        _add_checks(found)
        _add_references(found, scope)
        _add_cut_copies(found)
        _add_open_dependents(found, scope)
    return [found[pk] for pk in pks if pk in found]


def refs(pks: Collection[int], scope: Scope) -> dict[int, Ref]:
    if not pks:
        return {}
    query = f"""SELECT task.id, agent.name, a2a_id FROM task JOIN tasks_agent agent ON agent.id = task.agent_id
                WHERE task.id {among()}"""
    return {pk: _ref(pk, agent, task_id, scope) for pk, agent, task_id in select(query, many(pks))}


def paths(pairs: Iterable[tuple[int, int]], scope: Scope) -> dict[tuple[int, int], list[Ref]]:
    """For each warning, given as (task, source), a shortest path from the source to the task."""
    wanted = list(pairs)
    if not wanted:
        return {}
    only, forks = _ways_up({task for task, _ in wanted}, {source for _, source in wanted}, scope)
    named = refs({*only.values(), *forks.values(), *(pk for pair in wanted for pk in pair)}, scope)
    found = {}
    for task, source in wanted:
        # Kept in a dict since, while warnings are being rewritten, a path can break off or loop.
        steps, step = {}, task
        while step != source and step not in steps:
            steps[step] = named[step]
            step = only.get(step) or forks.get((step, source), source)
        found[task, source] = [named[source], *reversed(steps.values())]
    return found


def _ways_up(tasks: set[int], sources: set[int], scope: Scope) -> tuple[dict[int, int], dict[tuple[int, int], int]]:
    """The step before each task on the way from these sources: by task if it has only one, else by (task, source).

    In a chat all warnings on a turn come the same way, so this reads a row for each turn and not for each warning.
    """
    table = scoped.warning_table(scope, on=tasks)
    theirs = f"w.source_id + 0 {among()}"  # The sum keeps the database to the index by task.
    own = f"{table} w WHERE w.task_id = up.id AND {theirs}"
    # Given a plain join, PostgreSQL reads all warnings again at each step.
    before = f"LATERAL (SELECT DISTINCT via_id FROM {own}) w" if postgres() else own
    query = f"""WITH RECURSIVE up(id) AS (
                    SELECT id FROM task WHERE id {among()}
                    UNION SELECT w.via_id FROM up CROSS JOIN {before}
                ) SELECT id, (SELECT CASE WHEN MIN(via_id) = MAX(via_id) THEN MIN(via_id) END FROM {own}) FROM up"""
    ways = select(query, many(tasks), many(sources), many(sources))
    query = f"SELECT task_id, source_id, via_id FROM {table} w WHERE task_id {among()} AND {theirs}"
    forks = select(query, many([pk for pk, via in ways if via is None]), many(sources))
    return {pk: via for pk, via in ways if via}, {(task, source): via for task, source, via in forks}


def portions(pks: Sequence[int], scope: Scope, with_paths: bool) -> Iterator[list[int]]:
    """These tasks in order, as many at a time as may be held at once, and at least one.

    A turn of a long chat has hundreds of warnings, each with a path of thousands of steps.
    """
    table = scoped.warning_table(scope, on=pks)
    query = f"SELECT task_id, COUNT(*), {'SUM(depth)' if with_paths else 0} FROM {table} w WHERE task_id {among()}"
    sizes = {pk: count * _WARNING_STEPS + steps for pk, count, steps in select(f"{query} GROUP BY task_id", many(pks))}
    start = held = 0
    for place, pk in enumerate(pks):
        held += sizes.get(pk, 0)
        if held > MOST_STEPS and place > start:
            yield list(pks[start:place])
            start, held = place, sizes.get(pk, 0)
    yield list(pks[start:])


def _ref(pk: int | None, agent: str | None, task_id: str, scope: Scope) -> Ref:
    if not can_see(scope, agent):
        return Ref(pk, None, None, hidden=True)
    return Ref(pk, agent, task_id)


def _add_warnings(found: dict[int, TaskView], scope: Scope, about: Collection[int] | None) -> None:
    query = f"""SELECT w.task_id, task.id, agent.name, a2a_id, state, standing,
                    level, partial, via_id, depth, declared, discarded, cleared, evidence, no_output, discards
                FROM {scoped.warning_table(scope, on=found)} w
                JOIN task ON task.id = w.source_id JOIN tasks_agent agent ON agent.id = task.agent_id
                WHERE w.task_id {among()} {"" if about is None else f"AND w.source_id + 0 {among()}"}"""
    rows = select(query, many(found), *([] if about is None else [many(about)]))
    rows.sort(key=lambda row: (LEVELS.index(row[6]), row[2], row[3]))
    renamed = names.load()
    sources = {  # Many tasks share each.
        pk: (_ref(pk, agent, task_id, scope), review.about(renamed.first(agent), task_id))
        for pk, agent, task_id in {row[1:4] for row in rows}
    }
    for pk, source, _, _, state, standing, *columns in rows:
        w, (ref, subject) = Warned(*columns), sources[source]
        warning = TaskWarning(
            source=ref,
            cause="failed" if state == "failed" else "canceled",
            level=w.level,
            partial=None if w.partial is None else bool(w.partial),
            depth=w.depth,
            via_pk=w.via,
            discarded=bool(w.discarded),
            standing=standing,
            subject=subject,
            weight=review.weight(w),
            evidence=w.evidence,
            no_output=bool(w.no_output),
        )
        found[pk].warnings.append(warning)


def _add_cut_copies(found: dict[int, TaskView]) -> None:
    """Such a copy is a quote of a task of the same agent, so a dismissed match makes none."""
    listing = [v.pk for v in found.values() if v.references and any(o.listed_as for o in v.task.artifacts.values())]
    below = graph.edges_below(listing) if listing else {}
    quotes = [
        edge for edges in below.values() for edge in edges if edge.quoted.keys() & found[edge.task].task.artifacts
    ]
    sources = graph.folded({edge.target for edge in quotes}) if quotes else {}
    for edge in quotes:
        view, source = found[edge.task], sources.get(edge.target)
        for id in edge.quoted:
            if source and artifacts.is_copy_of_cut(view.task, source, id):
                view.cut_copies[id] = Ref(edge.target, source.agent, source.id)


def _add_checks(found: dict[int, TaskView]) -> None:
    query = (
        f"SELECT task_id, name, since, evidence, weight, open FROM failed_check WHERE task_id {among()} AND due <= %s"
    )
    order = list(CHECKS)
    for pk, name, since, evidence, weight, is_open in sorted(
        select(query, many(found), now()), key=lambda row: order.index(row[1])
    ):
        found[pk].checks.append(Failed(name, since, evidence, weight, bool(is_open)))
    for view in found.values():  # The checks may have been derived since the task was read.
        view.task.stalled = any(check.name == "task_stalled" for check in view.checks)


def _add_open_dependents(found: dict[int, TaskView], scope: Scope) -> None:
    query = f"""SELECT id FROM task WHERE id {among()} AND EXISTS (
                    SELECT 1 FROM {scoped.warning_table(scope, about=found)} w WHERE source_id = task.id AND open)"""
    for (pk,) in select(query, many(found)):
        found[pk].open_dependents = True


def _add_references(found: dict[int, TaskView], scope: Scope) -> None:
    query = f"""SELECT edge.task_id, target_id, COALESCE(agent.name, named_agent), named_id FROM edge
                LEFT JOIN task ON task.id = edge.target_id LEFT JOIN tasks_agent agent ON agent.id = task.agent_id
                WHERE edge.task_id {among()} AND {visibility.edge_condition(scope)}
                ORDER BY edge.task_id, CASE WHEN number >= 0 THEN number ELSE {2**31 - 1} END, named_agent, named_id"""
    for pk, target, agent, task_id in dict.fromkeys(select(query, many(found))):
        found[pk].references.append(_ref(target, agent, task_id, scope))
