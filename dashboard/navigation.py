"""The navigation: an entry shows when the viewer may open its page."""

from functools import cache
from typing import Any, NamedTuple

from django.urls import resolve, reverse

from tasks.rules.access import Principal


class Entry(NamedTuple):
    url_name: str  # its icon has the same name
    label: str
    key: str = ""  # typed after "g"


GROUPS = {
    "": (
        Entry("overview", "Overview", "o"),
        Entry("tasks", "Tasks", "t"),
        Entry("lineage", "Lineage", "l"),
        Entry("review", "Review", "r"),
        Entry("effects", "Effects", "e"),
        Entry("spend", "Spend", "s"),
        Entry("statements", "Statements"),
        Entry("findings", "Findings", "f"),
        Entry("alerts", "Alerts"),
        Entry("agents", "Agents", "a"),
    ),
    "Settings": (
        Entry("policies", "Policies"),
        Entry("prices", "Prices"),
        Entry("import", "Import"),
        Entry("people", "People"),
        Entry("tokens", "Tokens"),
        Entry("audit", "Audit log"),
    ),
}


class Link(NamedTuple):
    entry: Entry
    url: str
    current: bool


def links(principal: Principal, path: str) -> dict[str, list[Link]]:
    groups: dict[str, list[Link]] = {}
    for heading, entries in GROUPS.items():
        for entry in entries:
            url = reverse(entry.url_name)
            if _may_open(url, principal):
                current = path == url or (url != "/" and path.startswith(url.rstrip("/") + "/"))
                groups.setdefault(heading, []).append(Link(entry, url, current))
    return groups


def _may_open(url: str, principal: Principal) -> bool:
    """Asks the view itself, so that no entry leads to a refusal."""
    view = _view(url)
    return principal.can(view.required_role, view.every_agent)


@cache
def _view(url: str) -> Any:
    return resolve(url).func
