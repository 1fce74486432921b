"""To someone limited to some agents, a right guess at another agent's text looks just like a wrong one."""

import random
import re

import pytest

from tasks.alerts import incidents
from tasks.eventlog.record import decide
from tasks.models.derived import WarningRow
from tasks.queries import graph, neighbourhood, search
from tasks.queries.alerts import AlertFilters
from tasks.queries.cancels import impact
from tasks.queries.decisions import question
from tasks.queries.report import documents
from tasks.queries.tasks import get_task
from tasks.rules.access import COMMAND_LINE
from tasks.rules.events import Decision
from tasks.rules.passages import QUOTE
from tasks.services import agents, decisions
from tests.access.routes import whole
from tests.support import events as ev
from tests.support.recording import levels, report, send

pytestmark = pytest.mark.django_db


def words(name):
    return " ".join(f"{name}x{number}" for number in range(20))


def pk(agent, task_id):
    return get_task(agent, task_id, None).pk


@pytest.fixture
def story():
    """Quotes cross the limit in both directions: alone, beside a reference, and above tasks that inherit."""
    agents.save("own", url="http://127.0.0.1:9")
    send(
        ev.chunk("secret", "a", words("secret"), append=True, at=1),
        ev.status("secret", "canceled", at=9),
        ev.task("spy", text=f"{words('mine')} {words('running')}", at=3),
        ev.chunk("spy", "a", words("spy"), at=4),
        agent="hush",
    )
    send(
        ev.task("guess", text=words("secret"), at=2),
        ev.status("guess", "completed", at=3),
        ev.task("heir", references=["guess"], at=4),
        ev.task("both", text=words("secret"), references=["secret"], at=2),
        ev.chunk("mine", "a", words("mine"), at=1),
        ev.status("mine", "canceled", at=9),
        ev.chunk("running", "a", words("running"), at=1),
        ev.task("roundabout", references=["spy"], at=5),
        agent="own",
    )
    report()


def all_that_shows(client):
    addresses = ["/", "/tasks.csv", "/review", "/review.csv", "/lineage", "/lineage?context=c1", "/api/v1/tasks"]
    addresses += [f"/api/v1/tasks?warning={level}" for level in ("any", "open", "confirmed", "likely", "inherited")]
    addresses += ["/cancel?agent=own&task=running", "/lineage/export?context=c1"]
    for task in ("guess", "heir", "both", "mine", "running", "roundabout"):
        addresses += [f"/tasks/own/{task}", f"/lineage?agent=own&task={task}", f"/review?agent=own&task={task}"]
        addresses += [f"/api/v1/{route}?agent=own&taskId={task}" for route in ("impact", "safety")]
    addresses += [f"/lineage?agent=own&task=both&edge={pk('hush', 'secret')}_{pk('own', 'both')}"]
    addresses += [
        f"/{route}?agent=own&task=guess&source_agent=hush&source=secret" for route in ("quote", "quote/dismiss")
    ]
    varying = r'data-now="\d+"|(content|value)="[\w.:-]{40,}"|Expires: .*|Content-Length: \d+|, at <time.*?</time>'
    return {address: re.sub(varying, "", whole(client.get(address))) for address in addresses}


def test_every_page_is_the_same_as_if_nothing_had_matched(story, signed_in):
    operator = signed_in("operator", ["own"])
    assert [levels(task, "own") for task in ("guess", "heir", "both", "roundabout")] == [
        *({"secret": level} for level in ("confirmed", "inherited", "confirmed")),
        {"mine": "inherited"},
    ]
    matched = all_that_shows(operator)
    [warning] = operator.get("/api/v1/tasks/own/both").json()["warnings"]
    assert (warning["level"], warning["evidence"]) == ("likely", "reference")

    agents.save("hush", match_text=False)
    assert levels("guess", "own") == {}
    unmatched = all_that_shows(operator)
    for address, shown in matched.items():
        assert shown == unmatched[address], address


def test_someone_who_may_see_both_agents_sees_the_quote(story, signed_in):
    viewer = signed_in("viewer", ["own", "hush"])
    assert f"<mark>{words('secret')}</mark>" in viewer.get("/tasks/own/guess").text
    assert viewer.get("/api/v1/safety?agent=own&taskId=guess").json()["safe"] is False
    assert [w["level"] for w in viewer.get("/api/v1/tasks/own/heir").json()["warnings"]] == ["inherited"]


def test_decisions_do_not_tell_of_a_hidden_quote(story, signed_in):
    limited, full = signed_in("operator", ["own"]), signed_in("viewer")
    tabs = [f"/tasks/own/guess?tab={tab}" for tab in ("events", "decisions", "summary")]
    before = [limited.get(tab).context["live"].regions for tab in tabs]
    view = get_task("own", "guess", None)
    subject = view.warnings[0].subject
    seen = question(view, "review", subject).seen
    decisions.decide_many(COMMAND_LINE, [decisions.Answer(view.pk, "review", subject, seen, "safe")], "Harmless")
    decisions.dismiss_quote(COMMAND_LINE, view.task.agent, view.task.id, ("hush", "secret"), True, "Chance")
    decide("own", "guess", Decision(QUOTE, subject, "", detail={"agent": "hush"}))

    assert [limited.get(tab).context["live"].regions for tab in tabs] == before
    downloads = re.findall(r'href="(/task/event[^"]*)"', full.get(tabs[0]).text.replace("&amp;", "&"))
    assert [limited.get(url).status_code for url in downloads] == [404, 404, 404, 200, 200]


def test_a_hidden_match_cannot_be_probed_by_dismissing_it(story, signed_in):
    operator = signed_in("operator", ["own"])
    answers = [
        operator.post(
            "/api/v1/dismissals",
            {"agent": "own", "taskId": "guess", "source": {"agent": "hush", "taskId": task}, "note": "Probe"},
            content_type="application/json",
        )
        for task in ("secret", "spy", "none")
    ]
    assert {(answer.status_code, answer.content) for answer in answers} == {(404, answers[0].content)}


def test_an_alert_counts_only_what_the_reader_may_know():
    send(ev.chunk("one", "a", words("one")), ev.chunk("two", "a", words("two")), agent="own")
    send(ev.task("spy", text=f"{words('one')} {words('two')}"), agent="hush")
    send(ev.task("reader", references=["two"]), agent="own")
    send(ev.status("one", "canceled"), ev.status("two", "canceled"), agent="own")
    report()
    incidents.scan()

    def counts(scope):
        return {alert.a2a_id: re.search(r"\d", alert.text)[0] for alert in AlertFilters().page(scope, None, 10)[0]}

    assert (counts(None), counts(frozenset(["own"]))) == ({"one": "1", "two": "2"}, {"two": "1"})


@pytest.mark.parametrize("seed", range(4))
def test_any_graph_reads_as_it_would_without_the_hidden_quotes(seed):
    chance, scope, made = random.Random(seed), frozenset("ab"), []
    for number in range(40):
        name, agent, at = f"t{number}", chance.choice("abc"), 10 * number
        quoted, referenced = (chance.sample(made, min(len(made), chance.randrange(most))) for most in (4, 2))
        send(
            ev.task(name, text=f" {name}gap ".join(map(words, quoted)), references=referenced, at=at),
            ev.chunk(name, "a", words(name), append=chance.random() < 0.5, at=at + 1),
            ev.status(name, chance.choice(["canceled", "canceled", "completed", "working"]), at=at + 25),
            agent=agent,
        )
        made.append(name)

    def seen():
        report()
        views = search.find(search.Filters(), scope).tasks
        around = neighbourhood.around_context("c1", scope, graph.ALL)
        filtered = [
            search.matching(search.Filters(warning=level), scope)
            for level in search.Filters.base_fields["warning"].choices
        ]
        return (
            documents(views, scope),
            [impact(view.pk, scope) for view in views],
            (around.links, [around.members[key] for key in around.keys]),
            [sorted(rows.values_list("pk", flat=True)) for rows in filtered],
        )

    matched, stored = seen(), WarningRow.objects.count()
    agents.save("c", match_text=False)
    assert seen() == matched
    assert 0 < WarningRow.objects.count() < stored
