"""Record, reply, offer, search and export."""

import json

import pytest
from markdown_it import MarkdownIt

from tasks.models.findings import Finding
from tasks.rules.access import COMMAND_LINE
from tasks.services import erasure, people
from tasks.services.rebuild import rebuild
from tests.support import events as ev
from tests.support.recording import send

FORM = {
    "title": "Spends <b>on</b>",
    "check": "active_after_cancel",
    "broke": "```\n<img src=x>",
    "steps": "Cancel early",
    "nonce": "n",
}


def zombie(task_id, agent):
    send(ev.status(task_id, "canceled", at=1), ev.spend(task_id, "0.5", at=3), agent=agent)


def sign_in(client, name, agents=None):
    client.force_login(people.add(name, "operator", agents=agents).user)


def exported(client, query):
    return b"".join(client.get(f"/findings/export?{query}")).decode()


@pytest.fixture(autouse=True)
def finding(client, db):
    zombie("t", "worker")
    sign_in(client, "author")
    client.get("/tasks/worker/t")
    for _ in range(2):
        assert client.post("/findings/new?agent=worker&task=t", FORM).status_code == 302
    return Finding.objects.get()


def test_others_reply_and_each_counts_once(client, finding):
    url = f"/findings/reply?id={finding.pk}"
    assert client.post(url, {"verdict": "worked", "nonce": "a"}).status_code == 409
    sign_in(client, "colleague")
    client.post(url, {"verdict": "did_not_work", "nonce": "a"})
    client.post(url, {"verdict": "partially_worked", "note": "Only under load", "nonce": "b"})
    listed = client.get("/findings?q=LOAD+early").text
    assert "1 Partially Worked" in listed
    assert "Did Not Work" not in listed
    assert "Only under load" in client.get(f"/findings/show?id={finding.pk}").text
    assert "No finding has all those words" in client.get("/findings?q=load+late").text


def test_it_is_offered_for_the_same_agent_and_check(client):
    zombie("later", "worker")
    zombie("later", "other")
    send(ev.status("quiet", "canceled"))
    pages = [client.get(f"/tasks/{name}").text for name in ("worker/later", "other/later", "worker/quiet")]
    assert ["Spends &lt;b&gt;on" in page for page in pages] == [True, False, False]


def test_it_outlives_erasure_and_exports_as_text(client):
    erasure.erase(COMMAND_LINE, "worker", "t", "Old")
    rebuild()
    [found] = json.loads(exported(client, "format=json"))["findings"]
    assert (found["by"], found["evidence"]["task"]["spend"][0]["after"]) == ("author", "0.5")
    html = MarkdownIt().render(exported(client, "format=md"))
    assert "<h1>Spends &lt;b&gt;on&lt;/b&gt;</h1>" in html
    assert "&lt;img src=x&gt;" in html


def test_it_is_hidden_from_those_who_may_not_see_its_agent(client, finding):
    zombie("t", "other")
    sign_in(client, "limited", agents=["other"])
    assert client.get(f"/findings/show?id={finding.pk}").status_code == 404
    assert json.loads(exported(client, "format=json")) == {"findings": []}
