import pytest

from tasks.agents.addresses import pin
from tasks.rules import refusals
from tasks.services import agents
from tasks.services.credentials import Bearer
from tests.agents.scripted import CARD, Raw
from tests.agents.steps import cancel, make_known, register


@pytest.mark.parametrize(
    ("advertised", "called"),
    [
        ("https://agents.example/a/rpc?v=1", "https://agents.example/a/rpc?v=1"),
        ("http://agents.example:8080/rpc", "https://agents.example/rpc"),
        ("http://localhost:9999/rpc", "https://agents.example/rpc"),
        ("http://0.0.0.0:9999/", "https://agents.example/"),
        ("http://[::]:9999/rpc", "https://agents.example/rpc"),
        ("/rpc", "https://agents.example/rpc"),
        ("https://other.example/rpc", None),
        ("https://agents.example@other.example/rpc", None),
        ("https://agents.example.other.example/rpc", None),
        ("//other.example/rpc", None),
        ("file://localhost/rpc", None),
        ("http://[broken", None),
    ],
)
def test_only_the_path_is_taken_from_a_card(advertised, called):
    assert pin(advertised, "https://agents.example/a") == called


@pytest.mark.parametrize("url", ["agents.example", "ftp://a.example", "http://a.example:x", "http://me:pw@a.example"])
def test_a_url_that_cannot_be_registered_is_refused(db, url):
    with pytest.raises(refusals.Refused, match="url: it"):
        agents.save("worker", url=url)


@pytest.fixture
def stranger(jobs, scripted, new_scripted):
    register(scripted.url, Bearer("secret-token"))
    make_known("t")
    yield (stranger := new_scripted())
    assert stranger.requests == []


@pytest.mark.parametrize("host", ["localhost", "0.0.0.0", "127.0.0.1"])
def test_a_card_that_gives_its_inner_address_is_called_at_the_registered_one(scripted, stranger, host):
    scripted.card["supportedInterfaces"][0]["url"] = f"http://{host}:{stranger.server_port}/inner"
    assert cancel("t").result == "accepted"
    [call] = scripted.asked("CancelTask")
    assert (call.path, call.headers["Authorization"], call.headers["A2A-Version"]) == (
        "/inner",
        "Bearer secret-token",
        "1.0",
    )


@pytest.mark.parametrize("redirected", [CARD, "CancelTask"])
def test_a_redirect_to_another_origin_is_not_followed(scripted, stranger, redirected):
    scripted.answers[redirected] = lambda _: Raw([], 307, {"Location": f"{stranger.url}/rpc"})
    attempt = cancel("t")
    assert attempt.result == "unreachable"
    assert "not the registered origin" in attempt.detail


def test_a_redirect_within_the_origin_is_followed(scripted, stranger):
    answer = scripted.answers["CancelTask"]
    scripted.answers["CancelTask"] = lambda r: answer(r) if r.path == "/rpc/" else Raw([], 307, {"Location": "/rpc/"})
    assert cancel("t").result == "accepted"


def test_a_grpc_address_in_a_card_needs_approval(scripted, stranger):
    scripted.card["supportedInterfaces"][0] |= {"url": f"127.0.0.1:{stranger.server_port}", "protocolBinding": "GRPC"}
    assert "no gRPC address is approved" in cancel("t").detail


@pytest.mark.parametrize(
    ("registered", "card_at"),
    [("/", "/.well-known/agent.json"), ("/rpc", CARD), ("/a/", f"/a{CARD}"), ("/c.json", "/c.json"), ("/c", "/c")],
)
def test_the_card_is_found_from_what_people_register(scripted, stranger, registered, card_at):
    scripted.answers[card_at] = scripted.answers.pop(CARD)
    register(scripted.url + registered)
    assert cancel("t").result == "accepted"
