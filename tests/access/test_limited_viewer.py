"""Crawls of every GET route: none shows another agent's task to someone limited to one agent, and none writes."""

import re

import pytest
from django.db import connection

from tasks.alerts import incidents
from tasks.derived.derive import catch_up
from tasks.eventlog import health
from tasks.models.access import Token
from tasks.models.bulk import BulkCancel
from tasks.models.findings import Finding
from tasks.models.log import TaskRow
from tasks.queries.access import person_named
from tasks.queries.tasks import get_task
from tasks.rules.access import COMMAND_LINE, ROLES
from tasks.services import agents, alert_settings, audit, cancels, findings, people, policies, tokens
from tests.access.routes import routes, whole
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db(transaction=True)

OTHER = "hushagent"  # Everything about it holds the word "hush".
PERIOD = "from={0}&to={0}".format(ev.stamp(10)[:10])


@pytest.fixture(autouse=True)
def story():
    """own-up → hush-mid (canceled) → own-down, and own-canceled → hush-down."""
    agents.save(OTHER, url="http://127.0.0.1:9/hush", model="hush-model")
    people.add("colleague", "viewer", ["own", OTHER])
    audit.log(COMMAND_LINE, "cancel.request", f"{OTHER}/hush-mid")
    health.refused(OTHER, "hush cause")
    health.flush()
    send(
        ev.task("own-up", at=0),
        ev.chunk("own-up", "a1", at=1),
        ev.delegated("own-up", "hush-child", to_agent=OTHER, at=2),
        ev.task("own-canceled", at=0),
        ev.chunk("own-canceled", "a1", at=1),
        ev.cancel_request("own-canceled", at=10),
        ev.status("own-canceled", "canceled", at=20),
        ev.task("own-down", references=["hush-mid"], at=5),
        ev.consumed("own-down", "hush-mid", "hush-artifact", source_agent=OTHER, at=6),
        agent="own",
    )
    send(
        ev.task("hush-mid", text="hush text", references=["own-up"], type="hush-type", at=3),
        ev.chunk("hush-mid", "hush-artifact", "hush content", name="hush.txt", at=4),
        ev.cancel_request("hush-mid", by="hush-person", reason="hush reason", at=10),
        ev.spend("hush-mid", model="hush-model", tokens={"input": 5, "output": 5}, at=11),
        ev.effect("hush-mid", "hush-mail", key="hush-key", at=12),
        ev.status("hush-mid", "canceled", at=20),
        ev.task("hush-down", text="hush text", references=["own-canceled"], context="hush-context", at=5),
        ev.task("hush-child", text="hush text", at=2),
        agent=OTHER,
    )
    catch_up()
    later_work()


def later_work():
    """What people and jobs add, on both agents: findings, alerts, a policy and a set of cancels."""
    send(ev.chunk("own-late", "a1"), ev.status("own-late", "canceled"), agent="own")
    send(ev.task("own-reader", references=["hush-late"]), agent="own")
    send(ev.chunk("hush-late", "a1"), ev.task("hush-reader", references=["own-late"]), agent=OTHER)
    send(ev.status("hush-late", "canceled"), agent=OTHER)
    catch_up()
    incidents.scan()
    by = COMMAND_LINE
    own, hidden = get_task("own", "own-down", None), get_task(OTHER, "hush-down", None)
    findings.record(by, "own", "own-down", "Own finding", "It broke", "Cancel it")
    findings.record(by, OTHER, "hush-down", "hush finding", "hush broke", "hush steps")
    policies.set_policy(by, "hush-type", "bill", "hush reason")
    both = {own.pk: "selected", hidden.pk: "selected"}
    cancels.request_bulk_cancel(by, both, "Too dear", "key", f"Every task of {OTHER}")
    catch_up()


def addresses(role):
    tasks = list(TaskRow.objects.exclude(a2a_id__regex="late|reader").values_list("pk", "agent__name", "a2a_id"))
    found = {
        f"/cancels/{BulkCancel.objects.get().pk}",
        f"/api/v1/bulk-cancels/{BulkCancel.objects.get().pk}.csv",
    }
    found |= {f"/findings/show?id={pk}" for pk in Finding.objects.values_list("pk", flat=True)}
    found |= {"/spend?range=all", "/scorecard.csv?range=all", "/findings/export?format=md", f"/statements?{PERIOD}"}
    found |= {f"/api/v1/statement.csv?{PERIOD}&of={of}" for of in ("tasks", "artifacts")}
    for route in routes():
        if route.method in (None, "GET"):
            # A refusal for the role comes before any parameter is read, so one task is enough for such a route.
            refused = route.every_agent or (route.role != "public" and route.role not in ROLES[role])
            for pk, agent, task in [task for task in tasks if task[1] == OTHER][:1] if refused else tasks:
                address, query = route.url(agent, task, number=pk)
                found |= {address, f"{address}?{query}", f"{address}?agent={agent}"}
            found |= {f"{address}?{query}" for query in ("q=hus", "context=c1", "warning=any", "format=csv")}
    return sorted(found)


def sightings(client):
    """A page may repeat the words of its own address, and nothing else."""
    seen = {}
    for address in addresses(client.person.role):
        text = whole(client.get(address))
        for word in (OTHER, "hush-mid", "hush-down", "hush-child"):
            text = text.replace(word, "") if word in address else text
        if (at := re.sub(r"[A-Za-z0-9]{64}", "x" * 64, text).find("hush")) >= 0:  # A CSRF token may spell anything.
            seen[address] = text[max(0, at - 80) : at + 60]
    return seen


@pytest.mark.parametrize("role", ["viewer", "admin"])
def test_no_route_names_another_agents_task(signed_in, role):
    assert sightings(signed_in(role, ["own"])) == {}


def test_the_same_pages_do_name_it_to_someone_who_may_see_it(signed_in):
    viewer = signed_in("viewer")
    for address in (
        *("/", "/agents", "/tasks/own/own-down", "/api/v1/impact.csv?agent=own&taskId=own-canceled", "/effects"),
        *("/review", "/review.csv", "/findings", "/findings.csv", "/alerts", "/alerts.json", "/policies.csv"),
        *(f"/statements?{PERIOD}", "/scorecard.csv?range=all", f"/cancels/{BulkCancel.objects.get().pk}"),
    ):
        assert "hush" in whole(viewer.get(address)), address


def test_a_task_outside_the_limit_is_counted_but_unnamed(signed_in):
    viewer = signed_in("viewer", ["own"])
    unnamed = {"agent": None, "taskId": None}
    [warning] = viewer.get("/api/v1/tasks/own/own-down").json()["warnings"]
    assert warning["path"] == [unnamed, {"agent": "own", "taskId": "own-down"}]
    [affected] = viewer.get("/api/v1/impact?agent=own&taskId=own-canceled").json()["tasks"]
    assert affected.items() >= unnamed.items()


def test_a_hidden_task_is_answered_like_one_that_does_not_exist(signed_in):
    operator = signed_in("operator", ["own"])
    hidden, missing = (operator.get(f"/api/v1/tasks/{OTHER}/{task}") for task in ("hush-mid", "none"))
    assert (hidden.status_code, hidden.content) == (404, missing.content)
    cancel = operator.post("/api/v1/cancels", {"agent": OTHER, "taskId": "hush-down"}, content_type="application/json")
    assert (cancel.status_code, cancel.content) == (404, missing.content)


def test_no_get_writes_or_begins_a_transaction(signed_in):
    """On SQLite either would wait behind the writer. Only a download of the audit log writes: its own entry."""
    admin, colleague = signed_in("admin"), person_named("colleague").pk
    tokens.create_token("script", "viewer")
    token = Token.objects.get().pk
    destination, _ = alert_settings.add_destination(COMMAND_LINE, "Pager", True, "http://127.0.0.1:9", ["spend"], "")
    wanted = {
        f"/people/{colleague}",
        f"/people/{colleague}/revoke",
        f"/tokens/{token}/rotate",
        f"/tokens/{token}/revoke",
    }
    wanted |= {"/tokens/new", f"/alerts/destinations/remove?id={destination.pk}"}
    crawled, writers, answered = set(), set(), set()

    def note(execute, sql, *rest):
        if connection.in_atomic_block or re.match(r"\s*(BEGIN|INSERT|UPDATE|DELETE|REPLACE|CREATE)", sql, re.I):
            writers.add(address.partition("?")[0])
        return execute(sql, *rest)

    # Once for each route: the other crawls ask about every task, in several ways.
    for route in routes():
        if route.method in (None, "GET"):
            crawled.add("?".join(route.url("own", "own-canceled", number=1)))
    crawled |= {address.partition("?")[0] for address in crawled if address.startswith("/api/")}
    with connection.execute_wrapper(note):
        for address in sorted(wanted | crawled):
            whole(response := admin.get(address))
            answered |= {address} if response.status_code == 200 else set()
    assert writers == {"/audit.csv", "/audit.json"}
    assert wanted <= answered and len(answered) > 60
