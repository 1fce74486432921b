"""The navigation: an entry shows when its URL exists and the viewer's role allows it."""

from typing import TYPE_CHECKING, NamedTuple

from django.urls import NoReverseMatch, reverse

if TYPE_CHECKING:
    from tasks.store.access import Principal


class Entry(NamedTuple):
    url_name: str  # its icon has the same name
    label: str
    key: str = ""  # typed after "g"
    role: str = "viewer"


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
        Entry("import", "Import", role="operator"),
        Entry("people", "People", role="admin"),
        Entry("tokens", "Tokens", role="admin"),
        Entry("audit", "Audit log", role="admin"),
    ),
}


class Link(NamedTuple):
    entry: Entry
    url: str
    current: bool


def links(principal: "Principal", path: str) -> dict[str, list[Link]]:
    groups: dict[str, list[Link]] = {}
    for heading, entries in GROUPS.items():
        for entry in entries:
            try:
                url = reverse(entry.url_name)
            except NoReverseMatch:
                continue
            if principal.can(entry.role):
                current = path == url or (url != "/" and path.startswith(url.rstrip("/") + "/"))
                groups.setdefault(heading, []).append(Link(entry, url, current))
    return groups
