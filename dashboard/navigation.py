"""The navigation: a few entries, each with its pages as tabs. A page shows when the viewer may open it."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

from django.urls import resolve, reverse

from tasks.rules.access import Principal


class Page(NamedTuple):
    url_name: str
    label: str
    key: str = ""  # typed after "g"

    @property
    def url(self) -> str:
        return _url(self.url_name)


class Entry(NamedTuple):
    label: str
    icon: str
    pages: tuple[Page, ...]


ENTRIES = (
    Entry("Overview", "overview", (Page("overview", "Overview", "o"),)),
    Entry("Tasks", "tasks", (Page("tasks", "Tasks", "t"), Page("lineage", "Lineage", "l"))),
    Entry(
        "Review",
        "review",
        (
            Page("review", "Review", "r"),
            Page("alerts", "Alerts"),
            Page("findings", "Findings", "f"),
            Page("policies", "Policies"),
        ),
    ),
    Entry("Effects", "effects", (Page("effects", "Effects", "e"), Page("actions", "Compensating actions"))),
    Entry(
        "Spend",
        "spend",
        (
            Page("spend", "Spend", "s"),
            Page("statements", "Statements"),
            Page("budgets", "Budgets"),
            Page("prices", "Prices"),
        ),
    ),
    Entry("Agents", "agents", (Page("agents", "Agents", "a"), Page("import", "Import"))),
    Entry(
        "Settings",
        "settings",
        (
            Page("people", "People"),
            Page("tokens", "Tokens"),
            Page("audit", "Audit log"),
        ),
    ),
)


@dataclass(frozen=True)
class Navigation:
    """What one viewer is offered at one address."""

    entries: list[Entry]  # each with only the pages that the viewer may open
    path: str

    @cached_property
    def current(self) -> Entry | None:
        """The entry with the page that this address is, or lies under."""
        for entry in self.entries:
            if any(self.path == page.url or self.path.startswith(page.url + "/") for page in entry.pages):
                return entry
        return None

    @property
    def tabs(self) -> tuple[Page, ...]:
        """The current entry's pages. A page about one thing, such as a task, has breadcrumbs instead."""
        pages = self.current.pages if self.current else ()
        return pages if len(pages) > 1 and any(page.url == self.path for page in pages) else ()

    @property
    def shortcuts(self) -> list[Page]:
        return [page for entry in self.entries for page in entry.pages if page.key]


def at(path: str, principal: Principal) -> Navigation:
    entries = []
    for entry in ENTRIES:
        if pages := tuple(page for page in entry.pages if _may_open(page.url, principal)):
            entries.append(entry._replace(pages=pages))
    return Navigation(entries, path)


def _may_open(url: str, principal: Principal) -> bool:
    """Asks the view itself, so that no entry leads to a refusal."""
    view = _view(url)
    return principal.can(view.required_role, view.every_agent)


@cache  # Every page asks for each of them several times.
def _url(name: str) -> str:
    return reverse(name)


@cache
def _view(url: str) -> Any:
    return resolve(url).func
