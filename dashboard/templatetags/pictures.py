"""The cancel timeline and the lineage graph, for any page that shows a task."""

from typing import Any
from urllib.parse import urlencode

from django import template
from django.urls import reverse

from dashboard import links, wording
from dashboard.drawing.axis import WIDTH
from dashboard.drawing.marks import Mark
from dashboard.drawing.text import clip
from dashboard.drawing.timeline import timeline
from dashboard.views.lineage.asked import Asked
from dashboard.views.lineage.picture import compact
from tasks import clock
from tasks.queries import neighbourhood
from tasks.queries import timeline as history
from tasks.queries.tasks import TaskView
from tasks.rules.access import Scope
from tasks.rules.task import Task, moment

MOST_READ = 500  # other tasks for a picture, on each side: the page is drawn again at each change

register = template.Library()

register.filter(clip)


@register.filter
def across(place: int, start: int = 0) -> str:
    """A place on the time axis, or its distance from `start`, as a share of the picture's width."""
    return f"{100 * (place - start) / WIDTH:g}%"


@register.inclusion_tag("timeline/figure.html")
def cancel_timeline(view: TaskView, scope: Scope) -> dict[str, Any]:
    task = view.task
    effects = [_effect(task, done) for done in history.effects(view.pk)]
    readers, more = history.readers(view.pk, scope, MOST_READ)
    said = history.said(view.pk, MOST_READ + 1) if task.said_at is not None and task.window else []
    found = timeline(task, history.spans(view.pk), effects, readers, clock.now(), said[:MOST_READ])
    return {
        "task": task,
        "timeline": found,
        "state": wording.STATES[task.state],
        "cut_at": more and MOST_READ,
        "said_cut_at": len(said) > MOST_READ and MOST_READ,
    }


@register.inclusion_tag("lineage/compact.html")
def lineage_compact(view: TaskView, scope: Scope) -> dict[str, Any]:
    around = neighbourhood.around_task(view.pk, scope, MOST_READ)
    asked = Asked(view.task.agent, view.task.id)
    return {"asked": asked, "around": around, "picture": compact(around, asked) if around.links else None}


@register.simple_tag
def lineage_url(agent: str, task_id: str) -> str:
    return links.about("lineage", agent, task_id)


@register.simple_tag
def context_lineage_url(context_id: str) -> str:
    return f"{reverse('lineage')}?{urlencode({'context': context_id})}"


def _effect(task: Task, done: history.Done) -> Mark:
    what = clip(f"{done.kind}: {done.description}" if done.description else done.kind, 120)
    if done.noop:
        return Mark(done.at, "harmless", f"A retry, suppressed by its key. {what}")
    if done.compensates is not None:
        return Mark(done.at, "harmless", f"Undid {clip(done.compensates, 60)}. {what}")
    late = moment(task, done.at) in ("window", "after")
    return Mark(done.at, "late-effect" if late else "effect", what, grave=late)
