"""The pages that add and change an agent, and the notes on its health."""

import ast
import shlex

import pytest

from dashboard.snippets import lines_to_paste
from tasks.eventlog import health
from tasks.models.agents import Agent
from tasks.queries.agents import health_of
from tasks.rules.units import SECOND
from tasks.services import agents, credentials, tokens

pytestmark = pytest.mark.django_db

URL = "http://127.0.0.1:9"


@pytest.fixture
def admin(signed_in):
    return signed_in("admin")


def stored():
    return credentials.decrypt(Agent.objects.get().credentials)


def test_adding_shows_the_token_once_and_the_credentials_never(admin):
    response = admin.post("/agents/new", {"name": "a/b?", "url": URL, "kind": "key", "secret": "s3cret"})
    token = response.context["token"]
    assert tokens.principal_of_token(token).agents == {"a/b?"}
    assert stored() == credentials.ApiKey("s3cret")
    later = [admin.get(f"/agents/{page}", {"agent": "a/b?"}) for page in ("show", "setup", "edit")]
    assert [page.status_code for page in later] == [200] * 3
    assert not any(token in page.text or "s3cret" in page.text for page in later)
    assert "There is an agent of this name" in admin.post("/agents/new", {"name": "a/b?"}).text


def test_a_refused_form_names_the_cause_and_does_not_repeat_the_secret(admin):
    response = admin.post("/agents/new", {"name": "one", "url": "ftp://host", "kind": "bearer", "secret": "s3cret"})
    assert response.status_code == 400 and not Agent.objects.exists()
    assert "must start with http://" in response.text and "s3cret" not in response.text


def test_credentials_stay_with_their_origin(admin):
    admin.post("/agents/new", {"name": "one", "url": URL, "kind": "bearer", "secret": "s3cret"})
    admin.post("/agents/edit?agent=one", {"url": f"{URL}/a2a", "kind": "keep", "watch": "on"})
    assert stored() == credentials.Bearer("s3cret") and Agent.objects.get().watch
    moved = admin.post("/agents/edit?agent=one", {"url": "http://localhost:9", "kind": "keep"}, follow=True)
    assert stored() is None and "they were dropped" in moved.text
    admin.post("/agents/edit?agent=one", {"url": URL, "kind": "bearer", "secret": "new"})
    assert stored() == credentials.Bearer("new")


def test_a_viewer_sees_no_key_in_an_agents_url(signed_in):
    agents.save("one", url=f"{URL}/card?key=s3cret", watch=True)
    viewer = signed_in("viewer")
    for address in ("/agents", "/agents/show?agent=one", "/agents/setup?agent=one"):
        text = viewer.get(address).text
        assert f"{URL}/card" in text and "s3cret" not in text


def test_a_name_stays_text_in_the_lines_to_paste():
    name = "a'b\"); print(1) # $(id)\n`x`"
    lines = lines_to_paste(URL, name, "TOKEN")
    assert ast.parse(lines["reporter"]).body[1].value.keywords[0].value.value == name
    assert shlex.split(lines["files"]) == ["taskwake", "ingest", f"--agent={name}", "events.jsonl"]


@pytest.mark.parametrize(
    ("offset", "words"),
    [(None, "Not known"), (20_000, "Within a second"), (300 * SECOND, "behind the"), (-300 * SECOND, "ahead of the")],
)
def test_the_clock_is_described_only_as_far_as_it_is_known(admin, offset, words):
    agents.save("one")
    health.heard("one", "reporter", offset)
    health.flush()
    assert words in admin.get("/agents/show?agent=one").text


def test_refusals_keep_their_count_however_many_causes_there_are(admin):
    agent = agents.save("one")
    for flush in range(5):
        for number in range(100):
            health.refused("one", f"cause {flush} {number}\0")
        health.refused("never registered\0", "dropped")
        health.flush()
    notes = health_of([agent])[agent.pk]
    assert notes.refused == 500 and len(notes.refusals) <= health.MOST_CAUSES + 1
    admin.post("/agents/clear-refusals?agent=one")
    assert "None noted" in admin.get("/agents/show?agent=one").text
