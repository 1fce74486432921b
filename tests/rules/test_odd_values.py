"""Extreme but legal values: every page, the report, an export and a rebuild must work and agree."""

import io
import json
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from importlib import import_module
from itertools import count
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction

from dashboard.views.task import TABS
from tasks.clock import now
from tasks.eventlog import folding
from tasks.eventlog.record import Batch, record
from tasks.models.aside import AsideRow
from tasks.models.log import EventRow, TaskRow
from tasks.rules.access import COMMAND_LINE
from tasks.rules.events import CALL_STATES, STATES
from tasks.rules.periods import DAY
from tasks.rules.units import to_time
from tasks.services import erasure, exports, imports, people
from tasks.services.rebuild import rebuild
from tasks.wire.batches import read_batch
from tests.access.routes import routes, whole
from tests.support import events as ev
from tests.support.recording import report, send, task, usd

pytestmark = pytest.mark.django_db
MENDING = import_module("tasks.migrations.0018_limits_and_times")
MOST_TOKENS = 10**15
FAR = "8999-12-31T23:59:59Z"
WIDE = "".join(map(chr, random.Random(0).sample(range(0x20000, 0x2A000), 4000)))  # four bytes each, and incompressible
NAMES = ["a", "..", " ", "a/b?c#d%", "\u202eü\n", "NULL", "\"{'\\,}", "\0", "<b>", "0", WIDE[:512]]
NOW = datetime(2026, 6, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _still_clock(monkeypatch):
    """So that a seed always gives the same events, and no check falls due between two reports."""
    ticks = count(to_time(NOW) * 1000, 1000)
    monkeypatch.setattr("tasks.clock.time", SimpleNamespace(time_ns=lambda: next(ticks)))


def post(*events, sent_at=None, source="reporter"):
    """As a sender's batch is taken."""
    frame = json.dumps({"events": events, "sentAt": sent_at, "source": source})
    incoming = read_batch(frame, agent="worker", limits=settings.LIMITS)
    offset = incoming.sent_at and now() - incoming.sent_at
    return record(Batch(incoming.events, sender="token", offset=offset))


def printed_report():
    call_command("report", stdout=(out := io.StringIO()), stderr=io.StringIO())
    return {(each["agent"], each["taskId"]): each for each in json.loads(out.getvalue())["tasks"]}


def restored(lines):
    result = imports.import_file(COMMAND_LINE, "export", lines, None, lambda line, text: pytest.fail(text), True)
    assert result.clean
    return printed_report()


def agreed(fill, client=None):
    """The report after `fill`, which a rebuild, and an export that is restored elsewhere, must give as well."""
    with transaction.atomic():
        fill()
        found = printed_report()
        if client:
            open_every_page(client, found)
        lines = list(exports.lines())
        rebuild()
        assert printed_report() == found
        assert not AsideRow.objects.exists()
        transaction.set_rollback(True)
    assert restored(lines) == found
    return found


def open_every_page(client, tasks):
    client.force_login(people.add("root", "admin").user)
    pages = {route for route in routes() if route.method in (None, "GET") and route.role in ("viewer", "operator")}
    first, *others = tasks
    about_a_task = ("/task", "/workflow", "/lineage", "/cancel", "/resume", "/api/v1/task", "/api/v1/impact")
    asked = [(route, first, {}) for route in pages]
    asked += [(route, name, {}) for route in pages for name in others if route.template in about_a_task]
    asked += [(route, first, {"tab": tab}) for route in pages for tab in TABS if route.template == "/task"]
    addresses = {"?".join(route.url(*name, **more)) for route, name, more in asked}
    addresses |= {route.template for route in pages if "%" not in route.template}
    addresses |= {"/tasks?sort=spend", "/tasks?sort=burn", "/spend?period=all", "/spend?within=all"}
    addresses |= {f"/statements{form}?from=1970-01-01&to=9998-12-31" for form in ("", ".csv")}
    for address in sorted(addresses):
        response = client.get(address)
        assert response.status_code < 500, address
        assert "undrawn" not in whole(response), address


class Odd:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        agents = ["worker", self.pick(NAMES[3:])]
        self.tasks = [(self.pick(agents), name) for name in self.random.sample(NAMES, 5)]

    def time(self):
        recent = NOW - timedelta(seconds=self.random.randrange(50))
        usual = [ev.stamp(recent), ev.stamp(self.random.randrange(100))]
        return self.pick([*usual * 3, None, FAR, "1970-01-01T00:00:00.000001Z", "2262-04-12T00:00:00+23:59"])

    def name(self):
        return self.pick(NAMES)

    def optional_name(self):
        return self.pick([*NAMES, WIDE, None, 17, {}])

    def count(self):
        return self.pick([0, 1, 2**31, MOST_TOKENS])

    def usage(self):
        tokens = {kind: self.count() for kind in ("input", "output", "cacheRead", "cacheWrite")}
        return {
            "amount": self.pick([None, None, "0", "1e-9", "1e-30", 10**9, "999999999.999999999"]),
            "tokens": self.pick([None, tokens, tokens]),
            "currency": self.pick([None, None, None, "jpy", self.name()]),
            "model": self.pick([None, "gpt-4o", "deepseek-chat", self.name()]),
            "since": self.time(),
        }

    def metadata(self):
        spend = self.usage() | self.pick([{}, {"amount": 2 * 10**9}, {"model": WIDE}, {"counter": "c"}])
        adk = {"promptTokenCount": self.count(), "candidatesTokenCount": self.count()}
        ours = {"spend": spend, "effect": {"kind": self.name(), "key": self.optional_name()}}
        others = {"adk_usage_metadata": adk}, {"shared": {"usage": {"cost": self.pick([1, 10**9, 2 * 10**9])}}}
        return {"taskType": self.optional_name()} | self.pick([{}, {"taskwake": ours}, *others])

    def parts(self):
        text = self.pick(["", self.name(), WIDE[:300], "so many words " * 20])
        return [self.pick([{"text": text}, {"data": {text: [1e308, 2**70]}}, {"raw": "", "filename": text}])]

    def message(self):
        references = [self.pick(self.tasks)[1], self.optional_name()]
        role = self.pick(["ROLE_USER", "ROLE_AGENT"])
        return {"role": role, "parts": self.parts(), "referenceTaskIds": references, "metadata": self.metadata()}

    def event(self):
        (agent, task_id), other = (
            self.pick(self.tasks),
            dict(zip(("agent", "taskId"), self.pick(self.tasks), strict=True)),
        )
        status = {"state": self.pick([*STATES, "canceled"]), "timestamp": self.time(), "message": self.message()}
        artifact = {"artifactId": self.name(), "name": self.name(), "parts": self.parts()}
        call = {"callId": self.name(), "state": self.pick(CALL_STATES), "size": {"input": self.count(), "output": 1}}
        bodies = {
            "task": {"id": task_id, "status": status, "artifacts": [artifact], "metadata": self.metadata()},
            "statusUpdate": {"status": status, "metadata": self.metadata(), "contextId": self.name()},
            "artifactUpdate": {"artifact": artifact, "append": self.pick([0, 1]), "lastChunk": self.pick([0, 1])},
            "message": self.message(),
            "cancelRequest": {"by": self.name(), "reason": WIDE},
            "spend": self.usage() | {"counter": self.pick([None, self.name()])},
            "call": self.usage() | call,
            "consumed": {"from": other | {"artifactId": self.name()}, "resumes": self.pick([0, 1])},
            "delegated": {"to": other},
            "effect": {"kind": self.name(), "key": self.name(), "compensates": self.pick([None, self.name()])},
            "streamClosed": {},
            "gap": {"events": self.count()},
        }
        kind = self.pick([*bodies, "spend", "call", "cancelRequest"])
        return {"agent": agent, "time": self.time(), kind: {"taskId": task_id} | bodies[kind]}

    def send(self):
        sent = [
            post(*(self.event() for _ in range(8)), sent_at=self.pick([None, None, self.time()])).accepted
            for _ in range(12)
        ]
        assert sum(sent) > 60


@pytest.mark.parametrize("seed", range(4))
def test_odd_values_break_nothing(client, seed):
    assert agreed(Odd(seed).send, client if seed == 0 else None)  # The pages take most of the time.


def test_sums_of_tokens_have_no_upper_bound(client):
    def fill():
        send(
            ev.task("t", at=0), ev.delegated("t", "d", at=0), ev.cancel_request("t", at=1), ev.cancel_request("t", at=2)
        )
        send(ev.task("d", at=0), *[ev.spend("t", tokens={"input": MOST_TOKENS, "output": MOST_TOKENS}, at=3)] * 4_700)
        client.force_login(people.add("root", "admin").user)
        for address in ("/", "/spend", "/tasks/worker/t", "/workflow?agent=worker&task=t"):
            assert client.get(address).status_code == 200

    fill()
    assert (task("t")["tokens"]["unpriced"], task("t")["setAside"]) == (9_400 * MOST_TOKENS, None)
    assert not erasure.erase(COMMAND_LINE, "worker", "t", "Asked for").repeat


def past_the_limits():
    metadata = {"taskwake": {"spend": {"amount": 2_000_000_000}}}
    send(ev.task("t", type=WIDE, at=1), ev.status("t", "working", metadata=metadata, at=2), ev.spend("t", "1", at=3))


def test_what_was_left_out_stays_out(settings):
    def fill():
        past_the_limits()
        settings.LIMITS = replace(settings.LIMITS, name=5_000, amount=3_000_000_000)
        send(ev.spend("t", "1", at=0))

    found = agreed(fill)["worker", "t"]
    assert (found["type"], found["spend"][0]["total"]) == ("worker", "2")


@pytest.mark.parametrize(("limit", "total"), [(3_000_000_000, "2000000006"), (2, "1")])
def test_an_event_keeps_the_limits_that_it_came_under(settings, limit, total):
    def fill():
        usual, settings.LIMITS = settings.LIMITS, replace(settings.LIMITS, amount=limit)
        past_the_limits()
        send(ev.status("t", "working", metadata={"taskwake": {"spend": {"amount": 5}}}, at=4))
        settings.LIMITS = usual

    assert agreed(fill)["worker", "t"]["spend"][0]["total"] == total


def test_an_old_log_takes_the_limits_that_are_set(settings):
    past_the_limits()
    send(ev.spend("t", tokens={"input": 1_000_000}, model="gpt-4o", at=4))
    priced = usd("t")["total"]
    settings.LIMITS = replace(settings.LIMITS, amount=3_000_000_000)
    MENDING.record_limits(apps, connection.schema_editor())
    rebuild()
    assert usd("t")["total"] == f"200000000{priced}"


@pytest.mark.parametrize("sent_at", [FAR, "3000-01-01T00:00:00Z"])
def test_an_impossible_correction_is_not_applied(sent_at):
    found = agreed(lambda: post(ev.task("t", at=0), ev.status("t", "canceled", at=5), sent_at=sent_at))["worker", "t"]
    assert (found["startedAt"], found["endedAt"]) == (ev.stamp(0), ev.stamp(5))


def with_times_moved_back(years):
    send(ev.task("t", at=0), ev.spend("t", "1", at=1), ev.cancel_request("t", at=2), ev.status("t", "canceled", at=5))
    right = report()
    for event in EventRow.objects.all():
        EventRow.objects.filter(pk=event.pk).update(at=event.at - years * 365 * DAY)
    folding.refold(TaskRow.objects.values_list("pk", flat=True))
    return right


def test_impossible_times_in_an_old_database_are_shown_and_mended(client):
    right = with_times_moved_back(7_000)
    client.force_login(people.add("root", "admin").user)
    assert [client.get(address).status_code for address in ("/", "/tasks/worker/t")] == [200, 200]
    MENDING.mend_times(apps, SimpleNamespace(connection=connection))
    assert printed_report() == right


def test_impossible_times_in_an_old_export_are_mended():
    with transaction.atomic():
        right = with_times_moved_back(1_000)
        lines = list(exports.lines())
        transaction.set_rollback(True)
    assert restored(lines) == right
