"""What a live page is: a function that reads the database, and the templates that show the result."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard.access import Request, View, viewer_page
from dashboard.live.panels import Context, Drawn, Kept, Panel
from tasks import clock
from tasks.derived import freshness
from tasks.eventlog.aside import is_fault
from tasks.queries import aside
from tasks.queries.tasks import TaskView
from tasks.rules.access import Principal

logger = logging.getLogger(__name__)

VIEWS: dict[str, "LiveView"] = {}


class Rendering(NamedTuple):
    regions: dict[str, SafeString]  # by template
    watch: frozenset[int] | None  # the tasks whose hints concern it; None is all


class Opened(NamedTuple):
    """A live view as a page first shows it."""

    socket: str
    now: int  # milliseconds; the browser's clock may be off
    regions: dict[str, SafeString]

    def region(self, name: str) -> SafeString:
        return format_html('<div class="region" data-region="{}">{}</div>', name, self.regions[name])


@dataclass(frozen=True, eq=False)
class LiveView:
    name: str
    load: Callable[[QueryDict, Principal], Context]  # at each refresh
    panels: Sequence[Panel | str]  # A template alone is rendered at each refresh.
    role: str = "viewer"

    def __post_init__(self) -> None:
        VIEWS[self.name] = self

    def open(self, request: Request, params: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The context for a page that holds this view's regions."""
        params = request.GET if params is None else params
        query = params.urlencode() if isinstance(params, QueryDict) else urlencode(params, doseq=True)
        context = self._context(query, request.principal)
        regions = self._draw(context, Kept())
        socket = f"/ws/live?{urlencode({'view': self.name, 'params': query})}"
        return {**context, "live": Opened(socket, clock.now() // 1000, regions)}

    def as_view(self, template: str) -> View:
        """The view function of a page that needs no context but this view's."""

        @viewer_page
        def page(request: Request) -> HttpResponse:
            return render(request, template, self.open(request))

        return page

    def render(self, query: str, principal: Principal, kept: Kept | None = None) -> Rendering:
        context = self._context(query, principal)
        watch = context.get("watch")
        return Rendering(self._draw(context, kept or Kept()), None if watch is None else frozenset(watch))

    def _context(self, query: str, principal: Principal) -> dict[str, Any]:
        behind = not freshness.for_page()  # A task just canceled must not look settled.
        principal = anonymous(principal)
        context = {"principal": principal, "scope": principal.agents} | self.load(QueryDict(query), principal)
        return context | {"behind": behind or context.get("behind", False), "set_aside": aside.count(principal.agents)}

    def _draw(self, context: Context, kept: Kept) -> dict[str, SafeString]:
        """Adds the panels' reads to the context. All come before any template, which may show another panel's."""
        changed, kept.skipped = {}, set()
        for panel in (Panel(each) if isinstance(each, str) else each for each in self.panels):
            inputs = panel.inputs(context)
            if last := kept.still_good(panel, inputs):
                kept.skipped.add(panel.template)
                context |= last.read
            else:
                context |= (read := panel.read(context))
                changed[panel.template] = inputs, read
        for name, (inputs, read) in changed.items():
            kept.panels[name] = Drawn(inputs, read, _region(name, context))
        return {name: drawn.html for name, drawn in kept.panels.items()}


def _region(name: str, context: dict[str, Any]) -> SafeString:
    """One task that cannot be drawn must not take the rest of the page with it."""
    try:
        return render_to_string(name, context)
    except Exception as error:
        if not is_fault(error):
            raise
        if isinstance(view := context.get("view"), TaskView):
            aside.cannot_show(view.pk, error)
        else:
            logger.exception("A part of a page could not be drawn", extra={"region": name})
        return render_to_string("components/undrawn.html")


def anonymous(principal: Principal) -> Principal:
    """Only the permissions, since one rendering serves all who have them."""
    return Principal("", principal.role, principal.agents)
