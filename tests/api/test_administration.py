"""The administrative API: what it lists, what it refuses, and where secrets may appear."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from tasks.eventlog import health
from tasks.models.access import AuditEntry, LoginLink, Person, Token
from tasks.services import agents, people, tokens
from tests.actions.walk import Script
from tests.files.importing import lines
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db

URL = "http://127.0.0.1:9"


@pytest.fixture
def admin():
    agents.save("worker")
    return Script("admin")


def test_a_secret_is_in_the_first_answer_only_and_never_in_the_audit_log(admin):
    calls = [
        (
            "agents",
            "token",
            {"agent": "a/b", "url": f"{URL}?k=s3cret", "credentials": {"kind": "key", "secret": "s3cret"}},
        ),
        ("tokens", "token", {"name": "script", "role": "viewer", "agents": None}),
        ("tokens/rotate", "token", {"id": tokens.create_token("old", "ask") and Token.objects.get(name="old").pk}),
        ("people", "link", {"name": "kim", "role": "viewer", "agents": None}),
        ("people/link", "link", {"id": people.add("lee", "viewer").pk}),
        ("alert-destinations", "signingKey", {"name": "Pager", "webhook": True, "url": f"{URL}/s3cret"}),
    ]
    secrets = ["s3cret"]
    for path, key, body in calls:
        secrets.append(admin.post(path, **body).json()[key].rpartition("/login/")[2])
        assert admin.post(path, **body).json().items() >= {"repeat": True, key: None}.items()
    lists = [admin.get(path) for path in ("agents", "tokens", "people", "alert-destinations", "audit")]
    assert [answer.status_code for answer in lists] == [200] * 5
    assert len(lists[-1].json()["entries"]) == len(calls) + 1  # a new person's link has its own
    assert [secret for secret in secrets for answer in lists if secret in answer.text] == []
    assert (
        tokens.principal_of_token(secrets[1]).agents == {"a/b"} and people.use_link(secrets[4]).user.username == "kim"
    )


def test_a_new_request_id_or_another_body_makes_another_token(admin):
    many = [f"agent {number:04}" for number in range(500)]  # more than an audit entry holds
    bodies = [{"agents": None}, {"agents": None, "requestId": "2"}, {"agents": many}, {"agents": [*many, "z"]}]
    for repeat in (False, True):
        assert {admin.post("tokens", name="script", role="ask", **body).json()["repeat"] for body in bodies} == {repeat}
    assert Token.objects.filter(name="script").count() == 4


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("agents", {"agent": "new"}),
        ("tokens", {"name": "script", "role": "ask", "agents": None}),
        ("people", {"name": "kim", "role": "viewer", "agents": None}),
        ("limits", {"agent": None, "spend": 1}),
    ],
)
def test_calls_that_arrive_at_once_act_once(admin, path, body):
    together = Barrier(4)

    def call(_):
        together.wait()
        try:
            return admin.post(path, **body).json()["repeat"]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(call, range(4))) == [False, True, True, True]
    assert AuditEntry.objects.exclude(action="person.link").count() == 1
    assert LoginLink.objects.count() == (path == "people")


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("agents", {"agent": "worker", "model": "other"}, 400, "There is an agent of this name"),
        ("agents", {"agent": "a\0"}, 400, "name: it holds a NUL"),
        ("agents", {"agent": "a", "url": "http://me:s3cret@127.0.0.1:9"}, 400, "holds a user name or password"),
        ("agents", {"agent": "a", "credentials": {"kind": "bearer", "secret": "s3cret\nx"}}, 400, "one line"),
        ("agents", {"agent": "a", "credentials": "s3cret"}, 400, "credentials"),
        ("agents/change", {"agent": "worker", "cancel_limit": 5}, 400, "cancel_limit: Extra"),
        ("agents/change", {"agent": "worker", "cancelLimit": 10**30}, 400, "cancel limit: it must be"),
        ("agents/change", {"agent": "nobody"}, 404, "No agent is named"),
        ("tokens", {"name": "a", "role": "root", "agents": None}, 400, "role: 'root'"),
        ("tokens", {"name": "a", "role": "ask"}, 400, "agents: Field required"),
        ("tokens", {"name": "a", "role": "ask", "agents": []}, 400, "at least one"),
        ("tokens", {"name": "a\ud800", "role": "ask", "agents": None}, 400, "name"),
        ("tokens/revoke", {"id": 2**40}, 404, "No such token"),
        ("people", {"name": "a", "role": "ingest", "agents": None}, 400, "role: 'ingest'"),
        ("people/link", {"id": 2**70}, 400, "id: "),
        ("prices", {"model": "m", "input": "two", "output": 1}, 400, "input: it must be a number"),
        ("prices", {"model": " ", "input": 1, "output": 1}, 400, "model"),
        ("limits", {"agent": None, "spend": -1}, 400, "spend: "),
        ("limits", {"agent": None, "silence": 1}, 400, "silence: it must be from 5"),
        ("limits", {"agent": None, "spend": 1, "currency": "$"}, 400, "currency: "),
        ("limits", {"agent": "nobody", "spend": 1}, 404, "No agent is named"),
        ("alert-destinations", {"name": "a", "url": "s3cret", "webhook": True}, 400, "starts with https://"),
        ("alert-destinations", {"name": "a", "url": URL, "webhook": True, "kinds": ["x"]}, 400, "kinds: "),
        ("alert-destinations/test", {"id": 1}, 404, "no such destination"),
        ("erasures", {"agent": "worker", "taskId": "none", "reason": "Why"}, 404, "No such task"),
    ],
)
def test_a_bad_call_names_its_cause_and_no_secret_and_logs_nothing(admin, path, body, status, cause):
    answer = admin.post(path, **body)
    assert (answer.status_code, AuditEntry.objects.count()) == (status, 0)
    assert cause in answer.json()["error"] and "s3cret" not in answer.text


def test_a_limited_administrator_reaches_no_further_than_their_agents(admin):
    limited = admin
    Token.objects.update(agents=["own"])
    tokens.create_token("wider", "viewer")
    wider, own = people.add("wider", "viewer").pk, people.add("own", "viewer", ["own"]).pk
    for reach in (None, ["own", "worker"]):
        for path, who in (("tokens", {"name": "a"}), ("people", {"name": "a"}), ("people/change", {"id": own})):
            assert limited.post(path, role="admin", agents=reach, **who).status_code == 403
    hidden = [limited.post(f"people/{action}", id=wider) for action in ("link", "revoke", "restore")]
    hidden += [limited.post(f"tokens/{action}", id=Token.objects.latest("pk").pk) for action in ("rotate", "revoke")]
    hidden += [limited.post(f"agents/{action}", agent="worker") for action in ("change", "test", "clear-refusals")]
    assert {answer.status_code for answer in hidden} == {404}
    assert [person["name"] for person in limited.get("people").json()["people"]] == ["own"]
    assert (AuditEntry.objects.count(), Person.objects.count()) == (0, 2)


def test_an_agent_is_described_with_its_health(admin):
    health.heard("worker", "reporter", 2_500_000)
    health.refused("worker", "no task id")
    health.flush()
    agent = admin.get("agents/show", agent="worker").json()
    assert admin.get("agents").json() == {"agents": [agent]}
    assert (agent["cancelLimit"], agent["credentials"], agent["health"]["clockBehindSeconds"]) == (60, "None", 2.5)
    assert [(each["cause"], each["count"]) for each in agent["health"]["refusals"]] == [("no task id", 1)]
    [finding] = admin.post("agents/test", agent="worker").json()["findings"]
    assert finding["works"] is False and "No URL" in finding["text"]


def test_a_price_moves_a_model_from_one_list_to_the_other(admin):
    send(ev.spend("t1", model="house", tokens={"input": 5, "output": 2}))
    assert [(row["model"], row["tokens"]) for row in admin.get("prices").json()["unpriced"]] == [("house", 7)]
    assert admin.post("prices", model="house", input="2.5", output=1).json()["pricedTasks"] == 1
    listed = admin.get("prices").json()
    assert (listed["unpriced"], [(row["input"], row["cacheRead"]) for row in listed["prices"]]) == ([], [("2.5", None)])
    assert b"house,2.5,1,,," in b"".join(admin.client.get("/prices.csv"))


def test_limits_are_listed_and_removed(admin):
    admin.post("limits", agent="worker", burn="0.25")
    [limit] = admin.get("limits").json()["limits"]
    assert limit == {"agent": "worker", "currency": "USD", "spend": None, "burn": "0.25", "silence": None}
    assert [admin.post("limits", agent="worker").json()["repeat"] for _ in "12"] == [False, True]
    assert admin.get("limits").json() == {"limits": []}


@pytest.mark.parametrize(
    ("path", "key", "only"), [("alerts", "alerts", "kind=test"), ("audit", "entries", "action=alerts.test")]
)
def test_alerts_and_the_audit_log_are_filtered_and_paged(admin, path, key, only):
    to = admin.post("alert-destinations", name="Pager", webhook=True, url=URL).json()["id"]
    for number in "123":
        admin.post("alert-destinations/test", id=to, requestId=number)
    first = admin.client.get(f"/api/v1/{path}?{only}&limit=2").json()
    last = admin.client.get(first["next"]).json()
    assert (len(first[key]), len(last[key]), last["next"]) == (2, 1, None)
    assert [admin.get(path, **bad).status_code for bad in ({"cursor": "x"}, {"typo": "x"}, {"limit": 0})] == [400] * 3
    assert "No alert matches" in admin.client.get("/alerts?kind=spend").text


def test_an_import_names_its_bad_lines(admin):
    def upload(content):
        return admin.client.post("/api/v1/imports", {"agent": "worker", "file": SimpleUploadedFile("a.jsonl", content)})

    partly = upload(lines(ev.task("t1"), {"spend": {}})).json()
    assert (partly["added"], partly["refused"], partly["messages"][0]["line"]) == (1, 1, 2)
    wholly = upload(lines({"spend": {}}))
    assert wholly.status_code == 400 and "line 1" in wholly.json()["error"]


def test_content_that_arrives_after_an_erasure_leaves_nothing_to_erase(admin):
    for artifact, expected in (("a1", [False, True]), ("a2", [True, True])):
        send(ev.chunk("t1", artifact, "Private words"))
        repeats = [admin.post("erasures", agent="worker", taskId="t1", reason="Asked").json()["repeat"] for _ in "12"]
        assert repeats == expected
