import asyncio
import base64
import json
import traceback

import pytest
from django.core.management import call_command

from dashboard.forms import AgentForm
from tasks.agents.failures import CallFailed, Denied
from tasks.agents.oauth import fetch_token
from tasks.agents.pauses import Pause
from tasks.api.agents import AgentChanges
from tasks.models.agents import Agent
from tasks.rules import refusals
from tasks.services import credentials
from tasks.services.credentials import ApiKey, Bearer, OAuthClient
from tests.agents.scripted import Raw, error
from tests.agents.steps import cancel, make_known, register


@pytest.mark.parametrize(
    "secret", [Bearer("s3cret"), ApiKey("s3cret"), OAuthClient("https://id.example", "me", "s3cret")]
)
def test_they_are_stored_encrypted_and_never_shown(secret):
    stored = credentials.encrypt(secret)
    assert credentials.decrypt(stored) == secret
    assert b"s3cret" not in base64.urlsafe_b64decode(stored)
    assert "s3cret" not in f"{secret} {secret!r} {credentials.describe(stored)}"


def test_another_secret_key_cannot_read_them(settings):
    stored, old = credentials.encrypt(Bearer("s3cret")), settings.SECRET_KEY
    settings.SECRET_KEY, settings.SECRET_FILE = "another", None
    assert credentials.describe(stored) == "Unreadable: enter them again"
    settings.SECRET_KEY = old
    assert credentials.decrypt(stored) == Bearer("s3cret")


def test_a_token_is_one_line():
    assert Bearer(" Bearer abc\n") == Bearer("abc")
    with pytest.raises(refusals.Refused, match="one line"):
        Bearer("abc\r\nX-Other: 1")


def sent_with(scripted, secret, task_id="t"):
    register(scripted.url, secret)
    make_known(task_id)
    return cancel(task_id)


@pytest.mark.parametrize(
    ("header", "place", "expected"),
    [
        ("", None, "X-API-Key: k3y"),
        ("Mine", "header", "Mine: k3y"),
        ("", "header", "Key: k3y"),
        ("", "query", "/rpc?Key=k3y"),
        ("", "cookie", "Cookie: Key=k3y"),
    ],
)
def test_an_api_key_goes_where_it_is_wanted(scripted, jobs, header, place, expected):
    if place:
        scripted.card["securitySchemes"] = {"key": {"apiKeySecurityScheme": {"location": place, "name": "Key"}}}
    sent_with(scripted, ApiKey("k3y", header))
    [call] = scripted.asked("CancelTask")
    assert [line for line in [call.path, *str(call.headers).splitlines()] if "k3y" in line] == [expected]


def test_an_oauth_token_is_fetched_and_renewed_when_turned_down(scripted, new_scripted, jobs):
    issuer, answer = new_scripted(), scripted.answers["CancelTask"]
    issuer.answers["/token"] = lambda _: Raw([json.dumps({"access_token": f"token-{len(issuer.requests)}"}).encode()])
    scripted.answers["CancelTask"] = lambda r: (
        Raw([], 401) if r.headers["Authorization"] == "Bearer token-1" else answer(r)
    )
    assert sent_with(scripted, OAuthClient(f"{issuer.url}/token", "me", "s3cret", "tasks")).result == "accepted"
    assert issuer.requests[0].params == b"grant_type=client_credentials&scope=tasks"
    assert issuer.requests[0].headers["Authorization"] == "Basic " + base64.b64encode(b"me:s3cret").decode()
    assert all(request.headers["Authorization"].startswith("Bearer token-") for request in scripted.requests)


def test_a_refused_oauth_client_is_named(scripted, new_scripted, jobs):
    (issuer := new_scripted()).answers["/token"] = lambda _: Raw([], 401)
    attempt = sent_with(scripted, OAuthClient(f"{issuer.url}/token", "me", "s3cret"))
    assert "The OAuth server turned down" in attempt.detail
    assert (attempt.delivered, scripted.requests) == (False, [])


def test_an_error_that_repeats_the_secret_does_not_show_it(scripted, jobs):
    scripted.answers["CancelTask"] = lambda request: error(-32603, request.headers["Authorization"])
    assert "“Bearer [secret]”" in sent_with(scripted, Bearer("s3cret-token")).detail


def token_from(issuer):
    return asyncio.run(fetch_token(OAuthClient(f"{issuer.url}/token", "me", "s3cret&é"), Pause()))


def test_a_server_that_wants_the_secret_in_the_form_gets_it_there(scripted):
    granted = Raw([b'{"access_token": "abc", "expires_in": "60"}'])
    scripted.answers["/token"] = lambda request: Raw([], 401) if request.headers["Authorization"] else granted
    assert token_from(scripted) == ("abc", 60)
    assert scripted.requests[1].params == b"grant_type=client_credentials&client_id=me&client_secret=s3cret%26%C3%A9"


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, b'{"error": "invalid_client", "error_description": "s3cret%26%C3%A9", "other": "s3cret"}'),
        (500, b"s3cret"),
        (200, b'["s3cret"]'),
        (200, b'{"access_token": 7}'),
        (200, b'{"access_token": "s3cret\\r\\nX-Other: 1"}'),
        (200, b'{"access_token": "abc", "expires_in": "s3cret"}'),
        (200, b"[" * 100_000),
    ],
    ids=range(7),
)
def test_an_answer_with_no_usable_token_is_named_without_any_secret(scripted, status, body):
    scripted.answers["/token"] = lambda _: Raw([body], status)
    with pytest.raises(CallFailed, match=f"HTTP {status}") as failure:
        token_from(scripted)
    assert "s3cret" not in "".join(traceback.format_exception(failure.value, limit=0))


@pytest.mark.parametrize(
    ("status", "code", "tries"), [(400, "invalid_target", 1), (401, "invalid_client", 2), (200, "no", 1)]
)
def test_the_oauth_servers_error_is_shown_without_the_secret(scripted, status, code, tries):
    def refuse(request):
        sent = request.headers["Authorization"] or request.params.decode().rpartition("=")[2]
        return Raw([json.dumps({"error": code, "error_description": f"s3cret&é as {sent} is wrong"}).encode()], status)

    scripted.answers["/token"] = refuse
    with pytest.raises(Denied, match=rf"“{code}: \[secret\] as (Basic )?\[secret\]=* is wrong”"):
        token_from(scripted)
    assert len(scripted.requests) == tries


def test_audience_and_resource_are_sent(scripted, db, monkeypatch):
    scripted.answers["/token"] = lambda _: Raw([b'{"access_token": "abc"}'])
    monkeypatch.setenv("CLIENT_SECRET", "s3cret")
    flags = f"--oauth-secret-env CLIENT_SECRET --oauth-token-url {scripted.url}/token --oauth-client-id me"
    call_command("agent", "add", "worker", *f"{flags} --oauth-audience api --oauth-resource urn:a".split())
    asyncio.run(fetch_token(stored := credentials.decrypt(Agent.objects.get().credentials), Pause()))
    [request] = scripted.requests
    assert request.params == b"grant_type=client_credentials&audience=api&resource=urn%3Aa"
    assert request.headers["User-Agent"] == "taskwake"
    entered = {"kind": "oauth", "secret": "s3cret", "audience": "api ", "resource": "urn:a"}
    form = AgentForm({"name": "worker", "token_url": stored.token_url, "client_id": "me"} | entered)
    assert form.is_valid()
    by_api = AgentChanges(agent="worker", credentials={"tokenUrl": stored.token_url, "clientId": "me"} | entered)
    assert [credentials.decrypt(each["credentials"]) for each in (form.changes(), by_api.fields())] == [stored] * 2


def test_an_oauth_server_that_asks_for_a_pause_gets_it(scripted):
    scripted.answers["/token"] = lambda _: Raw([], 429, {"Retry-After": "120"})
    client, pause = OAuthClient(f"{scripted.url}/token", "me", "s3cret"), Pause()
    for words in "HTTP 429", "asked for a pause":
        with pytest.raises(CallFailed, match=words):
            asyncio.run(fetch_token(client, pause))
    assert len(scripted.requests) == 1


def test_a_token_answer_is_bounded(scripted, settings):
    padding = b" " * (settings.LIMITS.bytes + 1)
    scripted.answers["/token"] = lambda _: Raw([b'{"access_token": "abc"}', padding])
    with pytest.raises(CallFailed, match="gave no answer"):
        token_from(scripted)


def test_the_secret_does_not_follow_a_redirect_to_another_origin(scripted, new_scripted):
    other = new_scripted()
    scripted.answers["/token"] = lambda _: Raw([], 307, {"Location": f"{other.url}/token"})
    with pytest.raises(CallFailed, match="gave no answer"):
        token_from(scripted)
    assert (len(scripted.requests), other.requests) == (1, [])
