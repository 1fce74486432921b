"""A quote: the two texts side by side, and dismissing it as a wrong match."""

from typing import Any, NamedTuple

from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import path

from dashboard import wording
from dashboard.access import Request, requires, viewer_page
from dashboard.forms import ReasonForm
from dashboard.links import about, task_url
from dashboard.responses import asked_task, end_dialog, form_page, form_view, posted
from tasks.queries import detail, excerpts, graph, timeline, visibility
from tasks.queries.decisions import dismissal as dismissal_of
from tasks.queries.tasks import TaskView, get_task
from tasks.rules.access import Principal
from tasks.rules.lineage import Edge
from tasks.rules.passages import DISMISS
from tasks.rules.refusals import Refused
from tasks.rules.task import Task
from tasks.services import decisions

MOST_DISMISSED = 50
LONGEST_LIVE = 200_000  # bytes of text that a live page compares, since it does so again at each change
_ENDING = 80  # characters before a cut that lies beyond the excerpt


class Passage(NamedTuple):
    excerpt: excerpts.Excerpt
    name: str
    status: str
    size: int
    cut: bool  # this is the version in which the artifact was cut
    ending: str  # its last words, if the excerpt does not reach them


class Quote(NamedTuple):
    task: Task
    source: Task
    shared: bool
    passages: list[Passage]
    total: int
    folded: bool = False  # the texts were not compared

    def _url(self, name: str, **more: str) -> str:
        return about(name, self.task.agent, self.task.id, source_agent=self.source.agent, source=self.source.id, **more)

    @property
    def url(self) -> str:
        return self._url("quote")

    @property
    def dismiss_url(self) -> str:
        return self._url("quote-dismiss")

    @property
    def restore_url(self) -> str:
        return self._url("quote-dismiss", undo="1")


def of_edge(edge: Edge, most: int) -> Quote:
    """With its longest passages. The edge must be one that the reader may see."""
    tasks = graph.folded([edge.task, edge.target])
    found = excerpts.between(edge.task, edge.target) if most else []
    passages = [_passage(edge.target, tasks[edge.target], excerpt) for excerpt in found[:most]]
    return Quote(tasks[edge.task], tasks[edge.target], edge.shared, passages, len(found), folded=not most)


def for_live_page(edge: Edge, folded: bool = False) -> Quote:
    return of_edge(edge, most=0 if folded or detail.text_size([edge.task, edge.target]) > LONGEST_LIVE else 1)


def _passage(pk: int, source: Task, excerpt: excerpts.Excerpt) -> Passage:
    name, output = wording.output_name(source, excerpt.artifact_id), source.artifacts.get(excerpt.artifact_id)
    if output is None:
        return Passage(excerpt, name, "unknown", 0, False, "")
    found = wording.artifact_status(source, excerpt.artifact_id)
    cut = found == "cut" and not excerpt.replaced
    last = timeline.delivered(pk, output, output.changed_at) if cut and excerpt.output.more_after else None
    return Passage(excerpt, name, found, output.size, cut, last.tail[-_ENDING:] if last else "")


def dismissed(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    """The task page's panel of the dismissals that stand."""
    latest = {
        e.decision.subject: e for e in visibility.decisions(view.task, principal.agents) if e.decision.kind == DISMISS
    }
    standing = [entry for entry in latest.values() if entry.decision.value]
    rows = []
    for entry in standing[-MOST_DISMISSED:]:
        named = entry.decision.detail
        if source := get_task(named.get("agent", ""), named.get("taskId", ""), principal.agents):
            rows.append((entry, Quote(view.task, source.task, False, [], 0)))
    return {"dismissed": rows, "more_dismissed": max(0, len(standing) - MOST_DISMISSED)}


def _asked(request: Request) -> tuple[TaskView, TaskView]:
    source = get_task(request.GET.get("source_agent", ""), request.GET.get("source", ""), request.principal.agents)
    if source is None:
        raise Http404
    return asked_task(request.GET, request.principal), source


def _context(request: Request, view: TaskView, source: TaskView, most: int) -> dict[str, Any]:
    dismissal = dismissal_of(view.task, source.task)
    edge = detail.edges_from(view.pk, {source.pk}, request.principal.agents).get(source.pk)
    if not dismissal and not (edge and edge.quoted):
        raise Http404
    quote = of_edge(edge or Edge(view.pk, source.pk, None, None, None, {}), most)
    return {"quote": quote, "dismissal": dismissal, "url": task_url(view.task.agent, view.task.id)}


@viewer_page
def compare(request: Request) -> HttpResponse:
    return render(request, "quotes/compare.html", _context(request, *_asked(request), most=excerpts.MOST))


@requires("operator")
@form_view
def dismiss(request: Request) -> HttpResponse:
    (view, source), undo = _asked(request), "undo" in request.GET
    form = ReasonForm(posted(request))
    if form.is_valid():
        task, quoted, reason = view.task, (source.task.agent, source.task.id), form.cleaned_data["reason"]
        if not decisions.dismiss_quote(request.principal, task.agent, task.id, quoted, not undo, reason):
            earlier = dismissal_of(task, source.task)
            who = earlier.decision.by if earlier else "Someone"
            raise Refused("This match is not dismissed." if undo else f"{who} has dismissed this match already.")
        return end_dialog(request, task_url(view.task.agent, view.task.id))
    return form_page(request, "quotes/dismiss.html", form, undo=undo, **_context(request, view, source, most=1))


urlpatterns = [path("quote", compare, name="quote"), path("quote/dismiss", dismiss, name="quote-dismiss")]
