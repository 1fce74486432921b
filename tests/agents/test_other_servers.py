"""What the specification allows, and what the Go and Java SDKs do, as read in their source."""

from contextlib import suppress

import httpx
import pytest

from tasks.agents import diagnosis, pauses
from tasks.agents.failures import CallFailed, Denied, ExtensionNeeded, Unreachable, Unsupported
from tasks.clock import now
from tasks.models.agents import Agent
from tasks.rules.units import SECOND
from tests.agents.scripted import CARD, STREAM, Raw, error, task
from tests.agents.steps import calling, cancel, make_known, register, result_of, until_state
from tests.support.waiting import wait_for


async def first_events(client):
    [events] = [events async for events in client.subscribe("t")]
    return events


@pytest.mark.parametrize(("version", "header"), [("1.0", "A2A-Extensions"), ("0.3", "X-A2A-Extensions")])
def test_every_call_names_the_required_extensions(scripted, version, header):
    scripted.card["supportedInterfaces"][0]["protocolVersion"] = version
    required = [{"uri": uri, "required": True} for uri in ("urn:a", "urn:b", "urn:é\r\nX: 1")]
    scripted.card["capabilities"]["extensions"] = [{"uri": "urn:optional"}, *required]

    async def work(client):
        for call in client.get_task("t"), client.cancel_task("t", {}, 30), first_events(client):
            with suppress(Unsupported):
                await call

    calling(scripted.url, work)
    assert [request.headers[header] for request in scripted.requests if request.name != CARD] == ["urn:a,urn:b"] * 3


def test_an_extension_that_became_required_is_picked_up(scripted):
    scripted.answers["GetTask"] = lambda request: task("t") if request.headers["A2A-Extensions"] else error(-32008)

    async def work(client):
        with pytest.raises(ExtensionNeeded):
            await client.get_task("t")
        scripted.card["capabilities"]["extensions"] = [{"uri": "urn:a", "required": True}]
        return await client.get_task("t")

    assert b"WORKING" in calling(scripted.url, work)
    [note] = [each for each in diagnosis.test_connection(Agent(url=scripted.url)) if each.topic == "Extensions"]
    assert "urn:a" in note.text


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("7", 7),
        ("0.5", 1),
        ("9" * 400, pauses.LONGEST),
        ("Sun, 06 Nov 1994 08:50:07 GMT", 30),
        ("Sun Nov  6 08:50:07 1994", 30),
        ("Sun, 06 Nov 1994 08:00:00 GMT", 0),
        *[(odd, 0) for odd in ("", "-5", "nan", "soon")],
    ],
    ids=range(10),
)
def test_retry_after_is_read(value, seconds):
    assert pauses.asked_for(httpx.Headers({"Retry-After": value, "Date": "Sun, 06 Nov 1994 08:49:37 GMT"})) == seconds


@pytest.mark.parametrize(("busy", "status"), [(CARD, 429), ("GetTask", 429), ("GetTask", 503)])
def test_nothing_is_asked_during_a_pause(scripted, busy, status):
    scripted.answers[busy] = lambda _: Raw([], status, {"Retry-After": "120"})

    async def work(client):
        with pytest.raises(CallFailed, match=f"HTTP {status}"):
            await client.get_task("t")
        for call in client.get_task("t"), client.list_tasks(1), first_events(client):
            with pytest.raises(Unreachable, match="not called for 120 s"):
                await call

    calling(scripted.url, work)
    assert scripted.asked(busy) == scripted.requests[-1:]


def test_a_cancel_waits_out_the_pause(scripted, jobs):
    scripted.answers["CancelTask"] = lambda _: Raw([], 429, {"Retry-After": "200"})
    register(scripted.url)
    make_known("t")
    attempt = cancel("t")
    wait_for(lambda: attempt.refresh_from_db() or attempt.due_at > now() + 100 * SECOND)
    assert (attempt.open, len(scripted.asked("CancelTask"))) == (True, 1)


def test_a_cancel_goes_out_after_the_pause(scripted, jobs):
    answers = [task("t", "CANCELED"), Raw([], 429, {"Retry-After": "1"})]
    scripted.answers["CancelTask"] = lambda _: answers.pop()
    register(scripted.url)
    make_known("t")
    assert result_of(cancel("t"), "accepted").delivered


def test_the_list_goes_on_after_an_empty_page_and_ends_at_a_circle(scripted, jobs):
    pages = {"": ([], "a"), "a": ([], "b"), "b": ([task("t", "COMPLETED")], "c"), "c": ([], "a")}

    def listing(request):
        tasks, token = pages[request.params.get("pageToken", "")]
        return {"tasks": tasks, "nextPageToken": token}

    scripted.answers |= {"ListTasks": listing, "GetTask": lambda request: task(request.params["id"], "COMPLETED")}
    register(scripted.url, watch=True)
    until_state("t", "completed")
    wait_for(
        lambda: sum(
            request.params["pageSize"] == 100 and "pageToken" not in request.params
            for request in scripted.asked("ListTasks")
        )
    )
    pages["c"][0].append(task("u", "COMPLETED"))
    pages["b"][0].clear()
    until_state("u", "completed")


@pytest.mark.parametrize("refusal", [error(-31401), error(-31403), Raw([], 401)])
def test_a_list_that_needs_a_user_is_told_from_wrong_credentials(scripted, refusal):
    scripted.answers |= {"ListTasks": lambda _: refusal, "GetTask": lambda _: error(-32001)}
    with pytest.raises(Unsupported, match="only to a user"):
        calling(scripted.url, lambda client: client.list_tasks(1))
    scripted.answers["GetTask"] = lambda _: refusal
    with pytest.raises(Denied, match="turned down the dashboard's credentials"):
        calling(scripted.url, lambda client: client.list_tasks(1))


def test_a_listed_history_is_asked_for(scripted):
    calling(scripted.url, lambda client: client.list_tasks(1, history=True))
    assert scripted.asked("ListTasks")[0].params["historyLength"] >= 100


@pytest.mark.parametrize("method", ["POST", "GET"])
def test_a_subscription_on_legacy_rest_is_made_by_either_method(scripted, method):
    scripted.card["supportedInterfaces"][0] |= {"protocolBinding": "HTTP+JSON", "protocolVersion": "0.3"}
    stream = Raw([b'data: {"task": {"id": "t"}}\n\n'], 200, STREAM)
    scripted.answers["/rpc/v1/tasks/t:subscribe"] = lambda request: stream if request.method == method else Raw([], 405)
    assert calling(scripted.url, first_events) == [b'{"task": {"id": "t"}}']
