"""Record, reply, offer, search and export."""

import csv
import io
import json

import pytest
from markdown_it import MarkdownIt

from tasks.models.findings import Finding
from tasks.queries import findings
from tasks.rules.access import COMMAND_LINE
from tasks.rules.checks import CHECKS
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


def test_every_form_has_the_replies_as_written_and_counts_them_alike(client, finding):
    sign_in(client, "colleague")
    url = f"/findings/reply?id={finding.pk}"
    client.post(url, {"verdict": "did_not_work", "nonce": "a"})
    client.post(url, {"verdict": "worked", "note": "\r\n  run:\r\n\r\n    - ``` x\r\n", "nonce": "b"})
    note = "  run:\n\n    - ``` x"
    [row] = csv.DictReader(io.StringIO(client.get("/findings.csv").getvalue().decode()))
    assert (row["worked"], row["did_not_work"]) == ("1", "0")
    assert row["replies"].startswith("Did Not Work, colleague, ") and row["replies"].endswith(note)
    markdown, page = exported(client, "format=md"), client.get(f"/findings/show?id={finding.pk}").text
    assert f"{note}\n" in [token.content for token in MarkdownIt().parse(markdown) if token.type == "fence"]
    assert f'class="written">{note}<' in page
    assert [text.count("replaced by a later reply") for text in (row["replies"], markdown, page)] == [1, 1, 1]


def test_search_finds_what_the_page_shows(client, finding):
    Finding.objects.update(title="ÜBERWEISUNG in Łódź, ΟΔΌΣ, Москва", a2a_id="7f3a91c2-55d1-4c0e-9a77-3be1d2aa0b4e")
    sign_in(client, "Zoë")
    client.post(f"/findings/reply?id={finding.pk}", {"verdict": "partially_worked", "note": "Straße", "nonce": "a"})
    label = CHECKS["active_after_cancel"].title
    hits = [
        "überweisung",
        "uberw",
        "lodz",
        "οδος",
        "мОСКВА",
        "zoe",
        "STRASSE",
        "Partially Worked",
        label,
        "7f3a91c2…0b4e",
    ]
    misses = ["Did Not Work", "%", "z_e", "\\", "…", "7f3a91c2…ffff"]
    assert [q for q in hits + misses if findings.page(None, q, None, 5)[0]] == hits
