"""Which agent a registered URL leads to, when several share a host."""

import json

import pytest

from tasks.agents.addresses import meanings, redirected
from tasks.agents.failures import Denied, Unreachable
from tests.agents.scripted import CARD, Raw, error, task
from tests.agents.steps import calling


def card(name, *urls):
    interfaces = [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"} for url in urls]
    return lambda _: Raw([json.dumps({"name": name, "supportedInterfaces": interfaces}).encode()])


def serve_at(scripted, *paths):
    scripted.answers["GetTask"] = lambda request: error(-32001) if request.path in paths else Raw([], 404)


def canceled_at(scripted, registered):
    calling(scripted.url + registered, lambda client: client.cancel_task("t", {}, 30))
    return scripted.asked("CancelTask")[-1].path


@pytest.mark.parametrize(
    ("advertised", "prefix", "paths"),
    [
        ("http://localhost:9/rpc", "", ["/rpc"]),
        ("https://h/b/rpc", "/b", ["/b/rpc"]),
        ("http://localhost:9/", "/b", ["/b/", "/"]),
        ("https://h/rpc", "/b", ["/b/rpc", "/rpc"]),
        ("https://h/bb", "/b", ["/b/bb", "/bb"]),
        ("http://localhost:9/a2a", "/a2a", ["/a2a", "/a2a/a2a"]),
        ("http://h:9/b/rpc", "/gw/b", ["/gw/b/rpc", "/gw/b/b/rpc", "/b/rpc"]),
        ("https://other/rpc", "/b", []),
    ],
)
def test_what_an_address_may_mean(advertised, prefix, paths):
    assert meanings(advertised, f"https://h{prefix}{CARD}") == [f"https://h{path}" for path in paths]


@pytest.mark.parametrize(
    ("asked", "location", "called"),
    [("/b/rpc", "/rpc/", "/b/rpc/"), ("/b/rpc/", "/rpc", "/b/rpc"), ("/rpc", "/rpc/", "/rpc/"), ("/b/x", "/y/", "/y/")],
)
def test_a_redirect_for_a_slash_keeps_the_prefix(asked, location, called):
    assert redirected(f"https://h{asked}", f"https://h{location}") == f"https://h{called}"


@pytest.mark.parametrize("root", ["/", "/rpc", "/agents/bb"])
@pytest.mark.parametrize(
    ("status", "kind"), [(404, Unreachable), (403, Denied), (500, Unreachable), (502, Unreachable)]
)
def test_the_root_card_does_not_stand_in_for_another_path(scripted, root, status, kind):
    scripted.answers |= {CARD: card("root", root), f"/agents/b{CARD}": lambda _: Raw([], status)}
    with pytest.raises(kind, match=f"HTTP {status}") as failure:
        canceled_at(scripted, "/agents/b")
    assert ("“root”" in str(failure.value)) == (status in (404, 500))
    assert not scripted.asked("CancelTask")


@pytest.mark.parametrize("registered", ["/b", "/b/", f"/b{CARD}", "/b/rpc"])
@pytest.mark.parametrize("inner", ["http://localhost:9/rpc", "/rpc", "{outer}/rpc", "{outer}/b/rpc"])
def test_a_proxys_prefix_is_kept(scripted, registered, inner):
    scripted.answers[f"/b{CARD}"] = card("b", inner.format(outer=scripted.url))
    serve_at(scripted, "/rpc", "/b/rpc")
    assert canceled_at(scripted, registered) == "/b/rpc"
    assert "/rpc" not in [request.path for request in scripted.requests]


def test_a_card_may_name_an_address_outside_its_prefix(scripted):
    scripted.answers["/cards/b.json"] = card("b", "/agents/b")
    serve_at(scripted, "/rpc", "/agents/b")
    assert canceled_at(scripted, "/cards/b.json") == "/agents/b"


def test_a_missing_prefix_does_not_send_calls_to_the_root_agent(scripted):
    scripted.answers[f"/b{CARD}"] = card("b", "http://localhost:9/rpc")
    serve_at(scripted, "/rpc")
    with pytest.raises(Unreachable, match="the address of “scripted”"):
        canceled_at(scripted, "/b")
    assert not scripted.asked("CancelTask")


@pytest.mark.parametrize("status", [403, 500, 502, 503])
def test_a_prefix_is_kept_while_its_agent_fails(scripted, status):
    scripted.answers[f"/b{CARD}"] = card("b", "http://localhost:9/inner")
    scripted.answers["GetTask"] = lambda request: task("t") if request.path == "/inner" else Raw([], status)
    assert canceled_at(scripted, "/b") == "/b/inner"


def test_a_redirect_to_the_root_card_does_not_make_it_the_agents_own(scripted):
    scripted.answers[f"/b{CARD}"] = lambda _: Raw([], 302, {"Location": CARD})
    with pytest.raises(Unreachable, match="does not name the registered URL"):
        canceled_at(scripted, "/b")


def test_a_card_from_above_is_called_only_at_the_registered_endpoint(scripted):
    scripted.answers[CARD] = card("gateway", "/a", "/b")
    assert canceled_at(scripted, "/b") == "/b"


@pytest.mark.parametrize(
    ("offered", "chosen"),
    [
        (["HTTP+JSON 1.0", "JSONRPC 1.0"], 0),
        (["JSONRPC 1.0", "HTTP+JSON 1.0"], 0),
        (["GRPC 1.0", "OTHER 1.0", "HTTP+JSON 1.0", "JSONRPC 1.0"], 2),
        (["JSONRPC 2.0", "JSONRPC 0.3", "HTTP+JSON 1.0"], 2),
        (["HTTP+JSON 0.3", "JSONRPC 0.3"], 1),
    ],
)
def test_the_cards_order_holds_unless_it_loses_something(scripted, offered, chosen):
    scripted.card["supportedInterfaces"] = [
        {"url": f"/{number}", "protocolBinding": each.split()[0], "protocolVersion": each.split()[1]}
        for number, each in enumerate(offered)
    ]
    assert calling(scripted.url, lambda client: client.connect()).interface.url == f"{scripted.url}/{chosen}"


def test_every_request_has_a_user_agent(scripted):
    canceled_at(scripted, "/rpc")
    assert {request.headers["User-Agent"] for request in scripted.requests} == {"taskwake"}
