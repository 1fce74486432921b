import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from io import StringIO
from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command
from taskwake_reporter import callers, events
from taskwake_reporter.observer import Observer

from dashboard import environment
from tasks.derived.derive import catch_up
from tasks.models.agents import Agent
from tasks.queries import search
from tasks.queries.report import documents
from tasks.rules.access import COMMAND_LINE
from tasks.services import agents, erasure, exports, people
from tests.files.importing import ingest
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import report, send
from tests.usage.helpers import span, trace

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def found(**filters):
    catch_up()
    return {task["taskId"]: task for task in documents(search.find(search.Filters(filters), None).tasks, None)}


def test_the_signed_in_user_is_shown_searched_and_erased(operator, settings):
    send(ev.task("t", at=0) | {"caller": "<b>ada</b>", "traceId": TRACE.upper()}, ev.task("other", at=0))
    send(ev.status("t", "completed", at=1) | {"caller": "later"})
    assert found()["t"]["caller"] == {"name": "<b>ada</b>", "source": "signedIn", "signedIn": "<b>ada</b>"}
    assert list(found(caller="<b>ada</b>")) == list(found(q="<b>ad")) == ["t"]
    assert "for <b>ada</b>" in text_of(operator.get("/tasks"))
    assert f"Caller <b>ada</b> Signed in, as the agent saw it. Trace {TRACE}" in text_of(
        operator.get("/tasks/worker/t")
    )
    settings.TRACE_URL = "https://traces.example/?id={traceId}"
    assert f'href="https://traces.example/?id={TRACE}"' in operator.get("/tasks/worker/t").content.decode()
    erasure.erase(COMMAND_LINE, "worker", "t", "asked")
    assert (found()["t"]["caller"], found()["t"]["traceId"], found(caller="<b>ada</b>")) == (None, None, {})


def test_a_path_applies_to_stored_tasks_and_to_new_ones(db):
    own, first, odd = ev.task("own", at=0) | {"caller": "gateway"}, ev.task("first", at=0), ev.task("odd", at=0)
    later, new = ev.message("odd", at=1), ev.message("new", at=1)
    own["task"]["metadata"] = {"user": {"id": "ada"}}
    first["task"]["history"][0]["metadata"] = {"user.id": 17}
    odd["task"]["metadata"] = {"user": {"id": {"no": "name"}}}
    later["message"]["metadata"] = new["message"]["metadata"] = {"user": {"id": "bo"}}
    send(own, first, odd, later)
    agents.change(COMMAND_LINE, "worker", caller_path="user.id")
    send(new)
    names = {id: task["caller"] and task["caller"]["name"] for id, task in found().items()}
    assert names == {"own": "ada", "first": "17", "odd": None, "new": "bo"}
    assert found()["own"]["caller"] == {"name": "ada", "source": "metadata", "signedIn": "gateway"}
    erasure.erase(COMMAND_LINE, "worker", "first", "asked")
    assert found()["first"]["caller"] is None
    agents.change(COMMAND_LINE, "worker", caller_path="")
    assert (list(found(caller="gateway")), found(caller="ada")) == (["own"], {})


def test_bad_values_are_left_out_and_the_event_is_kept(db):
    bad = [({"a": 1}, "0" * 32), ("x" * 513, TRACE + "/.."), ([], 5)]
    send(*(ev.task(f"t{n}") | {"caller": caller, "traceId": trace} for n, (caller, trace) in enumerate(bad)))
    assert [(task["caller"], task["traceId"]) for task in found().values()] == [(None, None)] * 3


@pytest.mark.parametrize("template", ["javascript:{traceId}", "https://t.example/", "https://{traceId}.example/"])
def test_a_bad_template_is_refused(monkeypatch, template):
    monkeypatch.setenv("TASKWAKE_TRACE_URL", template)
    with pytest.raises(environment.BadSetting, match="TASKWAKE_TRACE_URL must"):
        environment.trace_url()


def test_the_reporter_reads_the_user_and_the_traceparent():
    user = SimpleNamespace(user_name="ada", is_authenticated=True)
    context = SimpleNamespace(user=user, state={"headers": {"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01"}})
    assert callers.started_by(context) == {"caller": "ada", "traceId": TRACE}
    user.is_authenticated, context.state["headers"]["traceparent"] = False, "nonsense"
    assert callers.started_by(context) == callers.started_by(None) == {}


def test_they_travel_beside_the_first_event_only():
    from a2a.types import Task

    def put(task_id, kind, body, beside=None):
        event = events.Event("reporter", None, task_id, "e", 0, kind, *events.freeze(body), beside)
        sent.append(json.loads(events.write(event).json))

    sent, observer = [], Observer(SimpleNamespace(put=put))
    call = SimpleNamespace(user=SimpleNamespace(user_name="ada", is_authenticated=True))
    observer.execution_began(SimpleNamespace(task_id="t", call_context=call, current_task=None, message=None))
    observer.happened(Task(id="t"))
    observer.happened(Task(id="t"))
    assert [(line.get("caller"), line["task"]) for line in sent] == [("ada", {"id": "t"}), (None, {"id": "t"})]


def test_a_span_gives_the_trace_id(db):
    send(ev.task("t", at=0))
    trace(span(1, task="t", trace=TRACE), span(2, 1, tokens=(10, 1), trace=TRACE))
    assert found()["t"]["traceId"] == TRACE


@pytest.mark.parametrize("way", ["form", "command", "api"])
def test_the_path_and_the_stall_limit_are_set_in_each_way_and_exported(client, transactional_db, way):
    def change(path, limit):
        if way == "command":
            options = ["--caller-path", path, "--stall-limit", str(limit)]
            return call_command("agent", "add", "worker", *options, stdout=StringIO(), stderr=StringIO())
        if way == "form":
            return client.post("/agents/edit?agent=worker", {"caller_path": path, "stall_limit": limit})
        body = {"agent": "worker", "callerPath": path, "stallLimit": limit}
        return client.post("/api/v1/agents/change", body, "application/json")

    client.force_login(people.add("admin", "admin").user)
    first = ev.task("t", at=datetime.now(UTC) - timedelta(minutes=5))
    first["task"]["metadata"] = {"user": {"id": "ada"}}
    send(first)
    change("user.id", 60)
    for bad in (("user..id", 60), ("user.id", 0)):
        with suppress(CommandError):
            change(*bad)
    assert list(Agent.objects.values_list("caller_path", "stall_limit")) == [("user.id", 60)]
    ingest(b"".join(exports.lines()).replace(b'"worker"', b'"copy"'))
    assert [(task["caller"]["name"], task["checks"]) for task in report().values()] == [("ada", ["task_stalled"])] * 2
