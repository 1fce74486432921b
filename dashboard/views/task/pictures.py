"""The two pictures on a task's page: the cancel timeline and the lineage graph."""

from operator import attrgetter
from typing import Any

from django.http import QueryDict

from dashboard import wording
from dashboard.drawing.axis import Mark
from dashboard.drawing.text import clip
from dashboard.drawing.timeline import timeline
from dashboard.views.lineage.options import Options
from dashboard.views.lineage.picture import compact
from tasks import clock
from tasks.queries import calls, detail, neighbourhood
from tasks.queries import timeline as history
from tasks.queries.cancels import in_flight
from tasks.queries.tasks import TaskView
from tasks.rules.access import Principal
from tasks.rules.calls import counts
from tasks.rules.task import Task, moment

MOST_READ = 500  # other tasks for a picture, on each side: the page is drawn again at each change
MOST_CALLS = 3000


def spend(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    task = view.task
    effects = [_effect(task, done) for done in history.effects(view.pk)] if task.effects else []
    readers, more = history.readers(view.pk, principal.agents, MOST_READ)
    said = history.said(view.pk, MOST_READ + 1) if task.said_at is not None and task.window else []
    made = calls.of_task(view.pk, task, MOST_CALLS + 1)
    ended = [call for call in made if call.state != "inFlight"]
    if calls_cut := len(ended) > MOST_CALLS:
        made.remove(min(ended, key=attrgetter("at")))
    return {
        "parts": {name: wording.part_spend(task, name) for name in wording.PARTS} if task.window else None,
        "timeline": timeline(task, history.spans(view.pk, task), effects, readers, clock.now(), said[:MOST_READ], made),
        "calls_cut_at": calls_cut and MOST_CALLS,
        "call_counts": counts(task),
        "in_flight": in_flight([task]),
        "state": wording.state_of(task.state, doubt=task.doubt),
        "cut_at": more and MOST_READ,
        "said_cut_at": len(said) > MOST_READ and MOST_READ,
    }


def lineage(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    around = neighbourhood.around_task(view.pk, principal.agents, MOST_READ)
    options = Options(view.task.agent, view.task.id)
    return {
        "lineage": {
            "options": options,
            "around": around,
            "picture": compact(around, options) if around.links else None,
        },
        "warned_total": detail.warned_by(view.pk, principal.agents),
    }


def _effect(task: Task, done: history.Done) -> Mark:
    what = clip(f"{done.kind}: {done.description}" if done.description else done.kind, 120)
    if done.noop:
        return Mark(done.at, "harmless", f"A retry, suppressed by its key. {what}")
    if done.compensates is not None:
        return Mark(done.at, "harmless", f"Undid {clip(done.compensates, 60)}. {what}")
    late = moment(task, done.at) in ("window", "after")
    return Mark(done.at, "late-effect" if late else "effect", what, serious=late)
