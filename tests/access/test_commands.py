"""`agent`, `token` and `login-link`."""

import io
from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import CommandError, call_command

from tasks.models.access import Token
from tasks.models.agents import Agent
from tasks.queries import tracking as tracking_queries
from tasks.services import credentials, people, tokens
from tests.support import events as ev
from tests.support import recording

pytestmark = pytest.mark.django_db(transaction=True)

URL = "http://127.0.0.1:9"


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("AGENT_SECRET", "s3cret")


def run(*arguments):
    """The last line of the results, and the notes."""
    out, notes = io.StringIO(), io.StringIO()
    call_command(*arguments, stdout=out, stderr=notes)
    return (out.getvalue().splitlines() or [""])[-1], notes.getvalue()


def add(*options):
    return run("agent", "add", "one", *options)


def stored():
    return credentials.decrypt(Agent.objects.get().credentials)


def test_agent_add_sets_everything_and_prints_an_ingest_token():
    token, _ = add(
        *("--url", URL, "--bearer-env", "AGENT_SECRET", "--watch", "--model", "gpt-4o"),
        *("--spend-total", "usage.usd", "--cancel-limit", "5", "--automatic-references"),
    )
    agent, principal = Agent.objects.get(), tokens.principal_of_token(token)
    assert (principal.role, principal.agents) == ("ingest", {"one"})
    assert (agent.url, agent.watch, agent.model, agent.spend_total) == (URL, True, "gpt-4o", "usage.usd")
    assert (agent.cancel_limit, agent.automatic_references) == (5, True)
    assert stored() == credentials.Bearer("s3cret") and "s3cret" not in agent.credentials


def test_the_other_kinds_of_credentials():
    add("--api-key-env", "AGENT_SECRET", "--api-key-header", "X-Key")
    assert stored() == credentials.ApiKey("s3cret", "X-Key")
    add("--oauth-secret-env", "AGENT_SECRET", "--oauth-token-url", URL, "--oauth-client-id", "id", "--oauth-scope", "a")
    assert stored() == credentials.OAuthClient(URL, "id", "s3cret", "a")
    add("--no-credentials")
    assert stored() is None


def test_again_changes_only_what_is_given_and_breaks_no_running_agent():
    first, _ = add("--url", URL, "--watch", "--bearer-env", "AGENT_SECRET")
    second, notes = add("--url", f"{URL}/a2a", "--model", "m")
    assert (Agent.objects.get().watch, stored()) == (True, credentials.Bearer("s3cret"))
    assert tokens.principal_of_token(first) and "still work" in notes
    third, _ = add("--no-watch", "--rotate")
    assert [bool(tokens.principal_of_token(token)) for token in (first, second, third)] == [False, False, True]
    assert not Agent.objects.get().watch


@pytest.mark.parametrize(
    "move",
    [("--url", "http://127.0.0.1:10"), ("--url", "https://127.0.0.1:9"), ("--url", ""), ("--grpc", "localhost:9")],
)
def test_credentials_do_not_follow_to_another_address(move):
    add("--url", URL, "--bearer-env", "AGENT_SECRET")
    assert "they were dropped" in add(*move)[1]
    assert stored() is None


def test_a_new_default_model_prices_what_was_unpriced():
    recording.send(ev.task("t1"), ev.spend("t1", tokens={"input": 1_000_000, "output": 0}), agent="one")
    assert recording.task("t1", "one")["tokens"]["unpriced"] == 1_000_000
    add("--model", "gpt-4o")
    assert recording.task("t1", "one")["tokens"]["unpriced"] == 0


def test_a_new_cancel_limit_applies_to_an_open_window():
    recording.send(ev.task("t1", at=ago(40)), ev.cancel_request("t1", at=ago(30)), agent="one")
    add("--cancel-limit", "3600")
    assert recording.task("t1", "one")["checks"] == []
    add("--cancel-limit", "5")
    assert recording.task("t1", "one")["checks"] == ["cancel_overdue"]


def ago(seconds):
    return datetime.now(UTC) - timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--watch"], "watch: it needs the agent's URL"),
        (["--url", "localhost:9"], "must start with http:// or https://"),
        (["--url", "http://user:s3cret@localhost"], "holds a user name or password"),
        (["--url", "http://localhost:99999"], "a port is a number up to 65535"),
        (["--url", URL, "--grpc", "localhost"], "must be HOST:PORT"),
        (["--bearer-env", "NOT_SET_HERE"], "NOT_SET_HERE is not set"),
        (["--bearer-env", "sk-s3cret"], "takes the name of an environment variable"),
        (["--oauth-client-id", "id"], "need --oauth-secret-env"),
        (["--cancel-limit", "0"], "cancel limit: it must be from 1"),
        (["--spend-total", "a..b"], "must be a dotted path"),
    ],
)
def test_a_bad_option_names_its_cause_and_stores_nothing(options, cause):
    with pytest.raises(CommandError, match=cause) as error:
        add(*options)
    assert "s3cret" not in str(error.value)
    assert not Agent.objects.exists() and not Token.objects.exists()


@pytest.mark.parametrize(
    ("name", "cause"), [(" ", "empty"), ("x" * 513, "limit of 512"), ("a\udcff", "not valid Unicode")], ids=range(3)
)
def test_a_bad_name_is_refused(name, cause):
    with pytest.raises(CommandError, match=cause):
        run("agent", "add", name)


def test_follow_needs_a_url():
    add()
    with pytest.raises(CommandError, match="URL"):
        run("agent", "follow", "one", "t1")
    add("--url", URL)
    run("agent", "follow", "one", "t1")
    assert [follow.a2a_id for follow in tracking_queries.followed("one")] == ["t1"]


def test_a_token_is_added_listed_rotated_and_revoked():
    first, notes = run("token", "add", "script", "--role", "operator", "--agent", "a", "--agent", "b")
    assert tokens.principal_of_token(first).agents == {"a", "b"} and "No agent is named 'a' yet" in notes
    assert run("token", "list")[0].split("\t")[1:] == ["'script'", "operator", f"…{first[-4:]}", "'a', 'b'"]
    second, _ = run("token", "rotate", "script", "--grace", "60")
    with pytest.raises(CommandError, match="Several tokens are named 'script'"):
        run("token", "revoke", "script")
    run("token", "revoke", str(Token.objects.earliest("pk").pk))
    assert (tokens.principal_of_token(first), tokens.principal_of_token(second).role) == (None, "operator")


def test_login_link_names_the_address_and_the_person(settings):
    assert run("login-link")[0].startswith("http://127.0.0.1:8000/login/")
    settings.PUBLIC_URL = "https://taskwake.example.com"
    assert run("login-link")[0].startswith("https://taskwake.example.com/login/")
    viewer = people.add("viewer", "viewer")
    link, _ = run("login-link", "--port", "8123", "--user", "viewer")
    assert people.use_link(link.removeprefix("http://127.0.0.1:8123/login/")) == viewer
    with pytest.raises(CommandError, match="no one named 'nobody'"):
        run("login-link", "--user", "nobody")
