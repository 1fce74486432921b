import pytest

from tasks.derived.derive import catch_up
from tasks.eventlog.record import decide
from tasks.queries.attention import needing_attention
from tasks.queries.urgent import now_urgent
from tasks.rules.events import Decision
from tasks.rules.policy import TASK_POLICY
from tasks.services import people
from tests.pages.reading import link, text_of
from tests.support import events as ev
from tests.support.recording import send


def incident(name):
    send(
        ev.task(name, text=f"Source {name}", agent="secret", at=0),
        ev.chunk(name, "a", append=True, agent="secret", at=1),
        ev.task(f"{name}-user", text=f"User of {name}", references=[name], at=2),
        ev.cancel_request(name, agent="secret", at=3),
        ev.status(name, "canceled", agent="secret", at=4),
        ev.task(f"{name}-slow", text=f"Slow {name}", at=5),
        ev.cancel_request(f"{name}-slow", at=6),
        ev.spend(f"{name}-slow", "0.25"),
    )
    catch_up()


def test_an_empty_dashboard_leads_to_agents(operator):
    assert link(operator.get("/"), "See the agents") == "/agents"


def test_what_needs_a_person_comes_before_the_list(operator):
    incident("x")
    attention, tasks = text_of(operator.get("/")).split("Burn / min")
    assert "Open cancel windows 1 View all Slow x" in attention and "in the window: $0.25" in attention
    assert "Warned tasks 1 View all User of x worker May have used" in attention
    assert "Failed checks 1" in attention and "Cancel overdue" in attention and "secret 1 task" in attention
    assert "Working 2 1 asked to cancel" in attention
    assert "Cancel requested Slow x" in tasks and "Working User of x" in tasks


def test_a_decision_clears_its_check_and_marks_those_that_used_the_output(operator):
    incident("x")
    decide("secret", "x", Decision(TASK_POLICY, value="discard", by="operator"))
    text = text_of(operator.get("/"))
    assert "Failed checks 1" in text and "May have used discarded output" in text


@pytest.mark.parametrize("url", ["/", "/tasks", "/tasks/worker/x-user", "/tasks.csv", "/tasks.json"])
def test_a_task_out_of_scope_is_never_named(client, db, url):
    incident("x")
    client.force_login(people.add("limited", "viewer", ["worker"]).user)
    content = client.get(url).getvalue().decode()
    assert "x-user" in content and "secret" not in content and "Source x" not in content
    assert client.get("/tasks/secret/x").status_code == 404


def test_only_the_demo_says_that_costs_are_simulated(operator, settings):
    assert "costs are simulated" not in text_of(operator.get("/"))
    settings.DEMO = True
    assert "costs are simulated" in text_of(operator.get("/"))


def test_the_navigation_offers_only_what_the_role_allows(operator):
    text = text_of(operator.get("/"))
    assert "Agents" in text and "People" not in text and "Audit log" not in text


def test_missing_policies_do_not_push_a_graver_check_off_the_overview(db):
    send(ev.status("zombie", "canceled", at=0), ev.spend("zombie", "1", at=1))
    send(*(event for n in range(9) for event in (ev.chunk(f"t{n}", "a", at=5), ev.status(f"t{n}", "canceled", at=6))))
    catch_up()
    assert [view.task.id for view in needing_attention(None)["failing"].tasks] == ["zombie"]


@pytest.mark.parametrize("url", ["/", "/review"])
def test_missing_policies_are_one_line_for_each_type(operator, url):
    for n, kind in enumerate(["memo", "essay", "essay"]):
        send(ev.task(f"t{n}", type=kind, at=0), ev.chunk(f"t{n}", "a", at=1), ev.status(f"t{n}", "canceled", at=2))
    catch_up()
    text = text_of(operator.get(url))
    assert "essay 2 tasks memo 1 task" in text
    assert "It left artifacts" not in text and "Nothing to review" not in text


def test_what_costs_money_or_spreads_now_comes_first(operator):
    incident("a")
    send(ev.task("slow"), ev.spend("slow", "1"), ev.task("fast"), ev.spend("fast", "9"))
    send(ev.spend("done", "50"), ev.status("done", "completed"))
    send(ev.event("delegated", {"taskId": "boss", "to": {"taskId": "slow"}}), ev.status("boss", "canceled"))
    catch_up()
    assert [(group.reason, [each.view.task.id for each in group.tasks]) for group in now_urgent(None)] == [
        ("after_cancel", ["a-slow"]),
        ("delegates", ["boss"]),
        ("spending", ["fast", "slow"]),
        ("spreading", ["a-user"]),
    ]
    assert now_urgent(frozenset({"secret"})) == []
    text = text_of(operator.get("/"))
    assert text.index("Spending after a cancel Slow a worker $0.25") < text.index("Open cancel windows")


@pytest.mark.django_db
def test_spend_from_before_a_cancel_is_not_shown_as_after_it():
    for task in ("stopped", "goes-on"):
        send(ev.spend(task, "5"))
        send(ev.cancel_request(task))
    send(ev.spend("goes-on", "0.25"))
    [group] = now_urgent(None)
    assert [(each.view.task.id, each.rates) for each in group.tasks] == [("goes-on", {"USD": 250_000_000})]
