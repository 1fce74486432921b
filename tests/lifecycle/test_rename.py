"""After a rename everything is the same under the new name, and the old name goes on meaning the agent."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import connection
from django.test import Client

from tasks.derived import derive
from tasks.eventlog import health
from tasks.eventlog.record import decide
from tasks.models.access import AuditEntry, Person, Token
from tasks.models.agents import Agent
from tasks.models.cancels import TallyRow
from tasks.models.effects import CompensatingAction
from tasks.models.health import Heard
from tasks.models.log import EventRow, TaskRow
from tasks.models.policies import Policy
from tasks.queries.tasks import task_named
from tasks.rules.access import COMMAND_LINE, Principal
from tasks.rules.events import Decision
from tasks.rules.follow_ups import ORIGIN, named
from tasks.rules.refusals import Refused
from tasks.services import agents, erasure, exports, people, policies, tokens
from tasks.services.agent_lifecycle import rename
from tasks.services.imports import import_file
from tasks.services.rebuild import rebuild
from tests.actions.walk import Script
from tests.support import events as ev
from tests.support.recording import report, send
from tests.usage.helpers import export, span

pytestmark = pytest.mark.django_db(transaction=True)

TEXT = " ".join(f"word{n}" for n in range(30))
OTHER_TEXT = " ".join(f"other{n}" for n in range(30))
SOURCE = {"agent": "typo", "taskId": "source"}


def post(script, path, **body):
    answer = script.post(path, **body)
    assert answer.status_code == 200, answer.content


@pytest.fixture
def script():
    return Script("admin")


@pytest.fixture
def story(script):
    """The agent "typo" is named in every way that the log can name one."""
    policies.set_policy(COMMAND_LINE, "typo", "bill")
    send(
        ev.task("source", at=0, agent="typo"),
        ev.spend("source", "2", at=1),
        ev.chunk("source", "doc", TEXT, last=True, at=2),
        ev.consumed("source", "source", "doc", source_agent="typo", at=3),
        ev.cancel_request("source", at=4),
        ev.status("source", "canceled", at=5),
        ev.task("typed", "canceled", type="named", at=6),
        ev.task("erased", at=7),
        ev.chunk("erased", "doc", OTHER_TEXT, at=8),
        ev.status("erased", "canceled", at=9),
        agent="typo",
    )
    part = ev.task("part", at=13)
    part["task"]["history"][0]["parts"][0]["metadata"] = SOURCE | {"artifactId": "doc"}
    send(
        ev.consumed("reviewed", "source", "doc", source_agent="typo", at=10),
        ev.consumed("open", "source", "doc", source_agent="typo", at=11),
        ev.delegated("boss", "source", to_agent="typo", at=1),
        ev.delegated("boss", "unseen", to_agent="typo", at=2),
        part,
        ev.task("dismissed", text=TEXT, at=14),
        ev.task("quoting", text=TEXT, at=15),
        ev.task("keeps", text=OTHER_TEXT, at=16),
        agent="reader",
    )
    report()
    [warning] = task_named(None, "reader", "reviewed").warnings
    decide("reader", "reviewed", Decision("review", warning.subject, "safe", detail={"weight": warning.weight}))
    decide("reader", "open", Decision(ORIGIN, "", "redo", detail=SOURCE))
    post(script, "dismissals", agent="reader", taskId="dismissed", source=SOURCE, note="Chance")
    erasure.erase(COMMAND_LINE, "typo", "erased", "Private")


def everything():
    tasks = sorted(report().values(), key=lambda task: task["taskId"])
    views = [task_named(None, task["agent"], task["taskId"]) for task in tasks]
    return json.dumps(
        {
            "tasks": tasks,
            "standings": {view.task.id: [w.standing for w in view.warnings] for view in views},
            "origins": [named(view.task.decided(ORIGIN).get("")) for view in views],
            "types": list(TaskRow.objects.order_by("a2a_id").values_list("type", flat=True)),
            "tallies": sorted(TallyRow.objects.values_list("length", "agent__name", "type")),
        },
        indent=1,
    ).replace('"typo"', '"OLD"')


def as_renamed(before, name="writer"):
    expected = json.loads(before.replace('"OLD"', f'"{name}"'))
    return json.dumps(expected | {"tallies": sorted(expected["tallies"])}, indent=1)


def load(data, agent=None):
    problems = []
    imported = import_file(COMMAND_LINE, "file", [data], agent, lambda line, text: problems.append(text), trusted=True)
    return imported.added, problems


def empty_the_database():
    call_command("flush", interactive=False)


def test_everything_is_the_same_live_after_a_rebuild_and_through_an_export(story):
    before = everything()
    standings = json.loads(before)["standings"]
    assert [standings[id] for id in ("reviewed", "open", "dismissed", "keeps")] == [["safe"], ["open"], [], ["open"]]
    assert report()["typo", "source"]["policy"] == "bill"

    assert rename(COMMAND_LINE, "typo", "writer")
    assert everything() == as_renamed(before)
    rebuild()
    assert everything() == as_renamed(before)

    exported = b"".join(exports.lines())
    assert load(exported) == (0, [])
    empty_the_database()
    assert load(exported)[1] == []
    assert everything() == as_renamed(before)
    assert [agent.name for agent in Agent.objects.order_by("name")] == ["reader", "writer"]


def test_it_can_be_renamed_again_and_back(story):
    before = everything()
    rename(COMMAND_LINE, "typo", "writer")
    rename(COMMAND_LINE, "writer", "author")
    assert everything() == as_renamed(before, "author")
    rename(COMMAND_LINE, "author", "typo")
    assert everything() == before
    assert Agent.objects.get(name="typo").former_names == ["writer", "author"]


def test_tasks_read_under_the_new_name_before_anything_is_derived(story):
    rename(COMMAND_LINE, "typo", "writer")
    task = task_named(frozenset(["writer"]), "writer", "source").task
    assert (task.agent, task.type) == ("writer", "writer")
    assert task_named(None, "typo", "source").task == task
    with pytest.raises(Refused, match="No such task"):
        task_named(frozenset(["reader"]), "typo", "source")


def test_decisions_after_a_rename_meet_those_before_it(story, script):
    rename(COMMAND_LINE, "typo", "writer")
    source = SOURCE | {"agent": "writer"}
    post(script, "dismissals", agent="reader", taskId="quoting", source=source, note="Chance")
    post(script, "dismissals", agent="reader", taskId="dismissed", source=source, note="No", dismissed=False)
    assert [len(report()["reader", id]["warnings"]) for id in ("quoting", "dismissed")] == [0, 1]
    post(script, "reviews", agent="reader", taskId="open", source=source, verdict="safe", note="Checked")
    report()
    assert task_named(None, "reader", "open").warnings[0].standing == "safe"


def test_a_span_that_waits_under_the_old_name_is_charged():
    def trace(one):
        document = json.loads(export(one))
        agent = {"key": "taskwake.agent", "value": {"stringValue": "typo"}}
        document["resourceSpans"][0]["resource"] = {"attributes": [agent]}
        assert client.post("/v1/traces", document, content_type="application/json").json() == {}

    client = Client(headers={"Authorization": f"Bearer {agents.add(COMMAND_LINE, 'typo').token}"})
    trace(span(2, 1, tokens=(100, 10)))
    rename(COMMAND_LINE, "typo", "writer")
    trace(span(1, task="t"))
    assert report()["writer", "t"]["tokens"]["input"] == 100


def test_an_export_from_before_the_rename_adds_nothing(story):
    exported = b"".join(exports.lines())
    rename(COMMAND_LINE, "typo", "writer")
    assert load(exported) == (0, [])
    assert not Agent.objects.filter(name="typo").exists()


def test_a_later_export_joins_an_earlier_one(story):
    before, earlier = everything(), b"".join(exports.lines())
    rename(COMMAND_LINE, "typo", "writer")
    later = b"".join(exports.lines())
    empty_the_database()
    load(earlier)
    assert load(later) == (0, [])
    assert everything() == before


def test_an_import_does_not_merge_two_agents(story):
    rename(COMMAND_LINE, "typo", "writer")
    exported = b"".join(exports.lines())
    empty_the_database()
    agents.save("typo"), agents.save("writer")
    [problem] = load(exported)[1]
    assert "'typo' and 'writer' are one agent in the export" in problem
    assert {agent for agent, _ in report()} == {"reader", "writer"}


def test_a_file_imported_again_adds_nothing_under_either_name():
    lines = b"\n".join(json.dumps(ev.chunk("t", "a", append=True)).encode() for _ in range(3))
    assert load(lines, "typo") == (3, [])
    rename(COMMAND_LINE, "typo", "writer")
    assert [load(lines, name) for name in ("typo", "writer")] == [(0, [])] * 2


def test_both_names_reach_one_task_and_give_one_warning():
    send(*(ev.chunk("t", "a", append=True, at=n) for n in range(300)), agent="typo")  # enough for a checkpoint
    send(ev.delegated("boss", "t", to_agent="typo", at=0), ev.delegated("boss", "unseen", to_agent="typo", at=0))
    send(ev.consumed("early", "t", "a", source_agent="writer", at=1))
    report()
    rename(COMMAND_LINE, "typo", "writer")
    send(ev.spend("t", "1", at=290), agent="typo")
    send(ev.spend("t", "1", at=291), ev.status("t", "canceled", at=400), agent="writer")
    send(ev.delegated("boss", "t", to_agent="writer", at=2), ev.consumed("late", "t", "a", source_agent="typo", at=3))
    send(ev.delegated("boss", "unseen", to_agent="writer", at=3))
    tasks = report()
    assert [task["spend"][0]["total"] for (_, id), task in tasks.items() if id == "t"] == ["2"]
    for id in ("boss", "early", "late"):
        assert [warning["source"] for warning in tasks["worker", id]["warnings"]] == [
            {"agent": "writer", "taskId": "t"}
        ]
    assert tasks["worker", "boss"]["references"] == [{"agent": "writer", "taskId": id} for id in ("t", "unseen")]
    rebuild()
    assert report() == tasks


def test_no_event_is_lost_or_split_while_it_is_renamed():
    def keep_sending(task_id):
        try:
            for n in range(40):
                send(ev.spend(task_id, "1", at=n), ev.task(f"{task_id}-{n}", at=n), agent="name0")
        finally:
            connection.close()

    agents.save("name0")
    with ThreadPoolExecutor(2) as pool:
        senders = [pool.submit(keep_sending, task_id) for task_id in "ab"]
        for n in range(10):
            rename(COMMAND_LINE, f"name{n}", f"name{n + 1}")
            derive.catch_up()
        assert [sender.result() for sender in senders] == [None, None]
    tasks = report()
    assert [tasks["name10", id]["spend"][0]["total"] for id in "ab"] == ["40", "40"]
    assert (Agent.objects.count(), EventRow.objects.count(), len(tasks)) == (1, 160, 82)
    assert set(TaskRow.objects.values_list("type", flat=True)) == {"name10"}


def test_access_actions_and_health_follow():
    health.flush()  # Notes wait in memory, and other tests leave some.
    agent = agents.add(COMMAND_LINE, "typo").agent
    Person.objects.filter(pk=people.first_administrator().pk).update(agents=["other", "typo"])
    CompensatingAction.objects.create(kind="email", of_agent="typo", to=agent, text="Undo", by="", at=0)
    health.heard("typo", "reporter")
    rename(COMMAND_LINE, "typo", "writer")
    health.heard("writer", "reporter")
    health.flush()
    tokens.create_token("later", "viewer", ["typo"])
    assert [token.agents for token in Token.objects.all()] == [["writer"]] * 2
    assert Person.objects.get().agents == ["other", "writer"]
    assert (CompensatingAction.objects.get().of_agent, Heard.objects.get().agent) == ("writer", agent)


def test_later_tasks_take_the_policy_and_a_named_type_stays():
    policies.set_policy(COMMAND_LINE, "typo", "discard")
    send(ev.task("named", "canceled", type="typo"), agent="typo")
    rename(COMMAND_LINE, "typo", "writer")
    send(ev.task("later", "canceled"), agent="typo")
    found = {id: (task["type"], task["policy"]) for (_, id), task in report().items()}
    assert found == {"named": ("typo", "discard"), "later": ("writer", "discard")}


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        ("typo", "other", "taken by another agent"),
        ("typo", "former", "a former name of other"),
        ("former", "new", "former has been renamed to other"),
        ("nobody", "new", "No agent is named 'nobody'"),
        ("typo", " ", "new name: it is empty"),
        ("typo", "a\0", "NUL"),
        ("typo", "shared", "Give both types the same policy"),
    ],
)
def test_a_refusal_changes_nothing(old, new, text):
    def stored():
        return [list(model.objects.order_by("pk").values()) for model in (Agent, Token, Policy, AuditEntry)]

    agents.add(COMMAND_LINE, "typo"), agents.add(COMMAND_LINE, "former")
    rename(COMMAND_LINE, "former", "other")
    send(ev.task("t", type="shared"), agent="other")
    policies.set_policy(COMMAND_LINE, "shared", "keep"), policies.set_policy(COMMAND_LINE, "typo", "discard")
    before = stored()
    with pytest.raises(Refused, match=text):
        rename(COMMAND_LINE, old, new)
    assert stored() == before


def test_the_old_name_is_not_given_out_and_a_limited_administrator_may_not_rename():
    agents.save("typo")
    with pytest.raises(Refused, match="every agent"):
        rename(Principal("kim", "admin", frozenset(["typo", "writer"])), "typo", "writer")
    rename(COMMAND_LINE, "typo", "writer")
    with pytest.raises(Refused, match="former name of writer"):
        agents.add(COMMAND_LINE, "typo")
    assert Agent.objects.count() == 1


@pytest.mark.parametrize(
    ("route", "action"),
    [
        ("tracking/ask", "task.ask"),
        ("tracking/follow", "task.follow"),
        ("tracking/stop", "tracking.stop"),
        ("bulk-cancels", "cancel.request"),
    ],
)
def test_a_script_can_act_on_a_task_under_its_agents_former_name(route, action):
    agents.add(COMMAND_LINE, "worker", url="http://127.0.0.1:9")
    send(ev.task("t"))
    rename(COMMAND_LINE, "worker", "writer")
    task = {"agent": "worker", "taskId": "t"}
    answer = Script("operator").post(route, reason="Stuck", **({"tasks": [task]} if route == "bulk-cancels" else task))
    assert answer.json()["repeat"] is False
    assert AuditEntry.objects.get(action=action).subject == "writer/t"
