"""A workflow's page: a task and all that it delegated, as a waterfall over time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from decimal import ROUND_FLOOR, ROUND_HALF_UP
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import path

from dashboard import wording
from dashboard.access import Request, viewer_page
from dashboard.drawing import outline
from dashboard.drawing.axis import Axis
from dashboard.drawing.waterfall import Bar, bar, ticks, time_axis
from dashboard.links import about
from dashboard.live import LiveView
from dashboard.responses import asked_task, whole_number
from dashboard.views import budgets
from tasks import clock
from tasks.queries import cancels, waterfall
from tasks.queries.tasks import TaskView, views
from tasks.queries.waterfall import Member, Tree
from tasks.rules.access import Principal, Scope
from tasks.rules.checks import DOUBT_CHECKS
from tasks.rules.events import OPERATOR
from tasks.rules.task import Task
from tasks.rules.units import Time

ROWS = 100
LATER_ROWS = 40  # for tasks that come to matter while the page is open
NEWCOMERS = 10  # from each ranking
DEEPEST_INDENT = 8
MOST_MARKS = 3
MOST_DELEGATORS = 5


class Row(NamedTuple):
    key: str
    member: Member
    indent: int
    says_depth: bool  # its indent does not show how deep it is
    task: Task | None = None
    bar: Bar | None = None
    since: str = ""
    marks: Sequence[wording.Label] = ()
    more_marks: int = 0

    @property
    def length(self) -> str:
        end = self.member.ended_at
        return "Not ended" if end is None else wording.duration(end - self.member.started_at)


class Fold(NamedTuple):
    """Tasks below `member` that have no row."""

    key: str
    member: Member
    indent: int
    tasks: int
    running: int
    spend: wording.Total
    since: str
    start: int  # where the full list shows the first of them


def load(params: QueryDict, principal: Principal) -> dict[str, Any]:
    view, scope = asked_task(params, principal), principal.agents
    tree = waterfall.tree(view.pk, scope)
    running, failing, lacking = tree.running, waterfall.failing(tree), waterfall.lacking(tree)
    in_doubt = waterfall.in_doubt(running)
    along = time_axis(tree.seen.values(), tree.requested_at, clock.now())
    start = whole_number(params, "from")
    if start is None:
        lines = _favoured(tree, failing, set(params.get("keep", "").split(".")[:ROWS]))
    else:
        lines = _in_order(tree, start := min(start, len(tree.members) - 1))
    spend = tree.spend(tree.seen.values())
    delegators = waterfall.delegators(view.pk, scope, MOST_DELEGATORS)
    context = {
        "view": view,
        "task": view.task,
        "behind": view.behind,
        "watch": tree.seen.keys(),
        "url": about("workflow", view.task.agent, view.task.id),
        "tree": tree,
        "delegators": delegators,
        "topmost": waterfall.topmost(view.pk, scope) if delegators else None,
        "running": len(running),
        "in_doubt": in_doubt,
        "ended": len(tree.seen) - tree.messages - len(running),
        "failing": len(failing),
        "can_reach": cancels.running(running, scope).any_reachable,
        "total": _total(spend, _reasons(tree, len(lacking.lower_bounds))),
        "estimate": lacking.estimate,
        "axis": along,
        "ticks": ticks(along),
        "length": (_last_alive(tree) if 0 < in_doubt == len(running) else along.phases[-1].end) - along.phases[0].start,
        "rows": _rows(tree, lacking, lines, along, _read(view, tree, lines, scope)),
        "drawn": sum(not line.folded for line in lines),
    }
    if tree.requested_at is not None:
        context["line"] = along.place(tree.requested_at)
        context["since"] = wording.window_spend(spend, lacking.any_of(tree.members))
        context["own_since"] = wording.window_spend(tree.spend([tree.first]), lacking.any_of([tree.first]))
        context["delegates_since"] = wording.window_spend(
            tree.spend(others := tree.members[1:]), lacking.any_of(others)
        )
    if start is not None:
        end = start + len(lines)
        context["listing"] = {
            "first": start + 1,
            "last": end,
            "earlier": max(0, start - ROWS),
            "more": end < len(tree.members),
        }
    return context | budgets.panel(view, principal, params)


def _last_alive(tree: Tree) -> Time:
    """Our own questions and requests are events too, so the last event says nothing of a task that is in doubt."""
    ends = [member.ended_at or member.started_at for member in tree.seen.values()]
    return max(*ends, waterfall.last_sign_of_life(tree.running))


def _favoured(tree: Tree, failing: set[int], keep: set[str]) -> list[outline.Line]:
    """What runs, what costs and what failed a check. Currencies cannot be compared, so each has its own ranking."""
    members = tree.members
    positions = {member: position for position, member in enumerate(members)}
    parents = [positions[member.parent] if member.parent else 0 for member in members]
    costs = defaultdict(list)
    for position, member in enumerate(members):
        for currency, ledger in member.ledgers.items():
            costs[currency].append((-ledger.total, position))
        if member.unpriced:
            costs[""].append((-member.unpriced.total, position))
    costly = [[position for _, position in sorted(some)] for _, some in sorted(costs.items())]
    running = [position for some in (*costly, range(len(members))) for position in some if members[position].running]
    failed = sorted(positions[tree.seen[pk]] for pk in failing)
    kept = [position for position, member in enumerate(members) if member.ref.pk and str(member.ref.pk) in keep]
    rankings = [list(dict.fromkeys(running)), *costly, failed]
    if len(members) <= ROWS + (LATER_ROWS if kept else 0):
        chosen = set(range(len(members)))
    elif kept:  # Only the very top of a ranking joins, so that an update changes little.
        chosen = outline.choose(parents, [some[:NEWCOMERS] for some in rankings], ROWS + LATER_ROWS, kept)
    else:
        chosen = outline.choose(parents, [range(len(members))], ROWS, outline.choose(parents, rankings, ROWS))
    return outline.outline(parents, chosen)


def _in_order(tree: Tree, start: int) -> list[outline.Line]:
    some = tree.members[start : start + ROWS]
    least = min(member.depth for member in some)
    return [outline.Line(position, member.depth - least) for position, member in enumerate(some, start)]


def _read(first: TaskView, tree: Tree, lines: list[outline.Line], scope: Scope) -> dict[int, TaskView]:
    """The tasks that are drawn. The first is not read again: it holds a link for each of its delegates."""
    pks = [pk for line in lines if line.position and not line.folded and (pk := tree.members[line.position].ref.pk)]
    return {view.pk: view for view in (first, *views(pks, scope))}


def _rows(
    tree: Tree, lacking: waterfall.Lacking, lines: list[outline.Line], along: Axis, read: dict[int, TaskView]
) -> list[Row | Fold]:
    rows: list[Row | Fold] = []
    for position, level, folded in lines:
        member, indent = tree.members[position], min(level, DEEPEST_INDENT)
        key = str(member.ref.pk or f"at-{position}")
        if folded:
            rest = [tree.members[each] for each in folded]
            spend, running = tree.spend(rest), sum(each.running for each in rest)
            total = _total(spend, ("some of them may have spent more",) if lacking.any_of(rest) else ())
            rows.append(Fold(f"below-{key}", member, indent, len(rest), running, total, _since(spend), folded[0]))
            continue
        row = Row(key, member, indent, indent != member.depth)
        if view := read.get(member.ref.pk or 0):
            marks = _marks(view)
            row = row._replace(task=view.task, bar=bar(_as_heard(member, view.task), along, tree.requested_at))
            row = row._replace(
                since=_since(tree.spend([member])), marks=marks[:MOST_MARKS], more_marks=len(marks[MOST_MARKS:])
            )
        rows.append(row)
    return rows


def _as_heard(member: Member, task: Task) -> Member:
    """What an operator does here, such as asking for a cancel, is no sign that the task is alive."""
    if task.doubt:  # Nor is an answer to our polls that shows no change.
        return replace(member, last_at=task.quiet_since)
    return replace(member, last_at=max((at for source, at in task.sources.items() if source != OPERATOR), default=None))


def _marks(view: TaskView) -> list[wording.Label]:
    said = DOUBT_CHECKS if view.task.doubt and view.task.outcome != "pending" else ()  # by its state
    checks = [wording.check_label(c.name, c.open) for c in view.checks if c.name not in ("no_policy", *said)]
    warnings = [wording.warning_label(warning) for warning in view.warnings if warning.level != "possible"]
    return wording.most_serious_first({label.text: label for label in (*checks, *warnings)}.values())


def _since(spend: Task) -> str:
    """`window_spend`, short enough for a column. Empty if none was reported."""
    figures = [
        wording.between(ledger.window, ledger.window + ledger.uncertain, currency)
        for currency, ledger in sorted(spend.ledgers.items())
        if ledger.window_reported
    ]
    if spend.unpriced and (tokens := spend.unpriced.window + spend.unpriced.uncertain):
        figures.append(("up to " if spend.unpriced.uncertain else "") + wording.unpriced(tokens))
    return " + ".join(figures)


def _total(spend: Task, reasons: tuple[str, ...]) -> wording.Total:
    rounding = ROUND_FLOOR if reasons else ROUND_HALF_UP
    figures = [wording.money(ledger.total, currency, rounding) for currency, ledger in sorted(spend.ledgers.items())]
    if spend.unpriced and spend.unpriced.total:
        figures.append(wording.unpriced(spend.unpriced.total))
    return wording.Total(" + ".join(figures), reasons)


def _reasons(tree: Tree, lower_bounds: int) -> tuple[str, ...]:
    """Why the workflow may have spent more than its total."""
    counts = {
        "may have unreported calls": lower_bounds,
        "used tokens that have no price": sum(member.has_unpriced for member in tree.members),
        "reported no spend": tree.silent,
        "never heard of": tree.unknown,
        "outside your access": tree.hidden,
    }
    return tuple(f"{count:,} task{'' if count == 1 else 's'} {why}" for why, count in counts.items() if count)


LIVE = LiveView("workflow", load, ["workflow/head.html", "budgets/panel.html", "workflow/waterfall.html"])


@viewer_page
def page(request: Request) -> HttpResponse:
    params = {key: request.GET[key] for key in ("agent", "task", "from") if key in request.GET}
    context = LIVE.open(request, params)
    if "from" not in params and context["drawn"] > ROWS - LATER_ROWS:
        # Updates keep the rows that the page opened with, though other tasks come to cost more.
        params["keep"] = ".".join(row.key for row in context["rows"] if row.key.isdigit())
        socket = f"/ws/live?{urlencode({'view': LIVE.name, 'params': urlencode(params)})}"
        context["live"] = context["live"]._replace(socket=socket)
    return render(request, "workflow/page.html", context)


urlpatterns = [path("workflow", page, name="workflow")]
