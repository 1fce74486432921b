import pytest

from dashboard import navigation
from tasks.rules.access import Principal
from tasks.services import people

ADMIN, VIEWER = Principal("ada", "admin"), Principal("vic", "viewer")


def labels(things):
    return [thing.label for thing in things]


def test_seven_entries_hold_every_page_and_key():
    shown = navigation.at("/", ADMIN)
    assert labels(shown.entries) == ["Overview", "Tasks", "Review", "Effects", "Spend", "Agents", "Settings"]
    earlier = "tasks lineage review effects spend statements findings alerts agents policies prices import people"
    urls = {page.url for entry in shown.entries for page in entry.pages}
    assert urls >= {f"/{name}" for name in ("", "tokens", "audit", *earlier.split())}
    keys = [page.key for page in shown.shortcuts]
    assert set(keys) >= set("otlresfa") and len(keys) == len(set(keys))


@pytest.mark.parametrize(
    ("path", "entry", "has_tabs"),
    [
        ("/", "Overview", False),
        ("/lineage", "Tasks", True),
        ("/tasks/worker/t1", "Tasks", False),
        ("/effects/actions", "Effects", True),
        ("/findings/show", "Review", False),
        ("/audit", "Settings", True),
        ("/account", None, False),
    ],
)
def test_an_address_marks_its_entry(path, entry, has_tabs):
    shown = navigation.at(path, ADMIN)
    assert (shown.current and shown.current.label, bool(shown.tabs)) == (entry, has_tabs)


def test_an_entry_leads_to_the_first_tab_that_may_be_opened(monkeypatch):
    pages = (navigation.Page("people", "People"), navigation.Page("agents", "Agents"))
    monkeypatch.setattr(navigation, "ENTRIES", [navigation.Entry("Both", "agents", pages)])
    assert labels(navigation.at("/agents", ADMIN).tabs) == ["People", "Agents"]
    shown = navigation.at("/agents", VIEWER)
    assert (labels(shown.entries[0].pages), shown.tabs) == (["Agents"], ())


def test_an_entry_with_no_page_to_open_is_left_out():
    assert "Settings" not in labels(navigation.at("/", VIEWER).entries)


def test_every_page_in_it_opens(client, db):
    client.force_login(people.add("ada", "admin").user)
    pages = [page for entry in navigation.ENTRIES for page in entry.pages]
    assert [page.url for page in pages if client.get(page.url).status_code != 200] == []
