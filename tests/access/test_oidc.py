"""Single sign-on, against a real provider on loopback."""

import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from django.test import Client

from tasks.models.access import Person
from tasks.services import people
from tests.peers import environments
from tests.support.scratch import free_port

pytestmark = [pytest.mark.django_db, pytest.mark.slow]


# The newest provider that runs on Python 3.11 needs an older Authlib than ours, so it has an environment of its own.
PACKAGES = ("oidc-provider-mock==0.3.4", "authlib==1.6.*")
SERVE = """
import sys
from oidc_provider_mock import run_server_in_thread

with run_server_in_thread(require_nonce=True) as server:
    print(server.server_port, flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def provider():
    def build(folder):
        return [
            [sys.executable, "-m", "venv", folder],
            [folder / "bin" / "python", "-m", "pip", "install", "--no-compile", *PACKAGES],
        ]

    python = environments._built("oidc", (sys.version, sys.base_prefix, *PACKAGES), build) / "bin" / "python"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([python, "-c", SERVE], env={"AUTHLIB_INSECURE_TRANSPORT": "1"}, **pipes) as process,
        httpx.Client(
            base_url=f"http://localhost:{int(process.stdout.readline())}", trust_env=False, timeout=60
        ) as http,
    ):
        yield http


@pytest.fixture(autouse=True)
def configured(provider, settings, monkeypatch):
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")
    settings.OIDC = settings.OIDC | {
        "issuer": str(provider.base_url),
        "client_id": "taskwake",
        "client_secret": "secret",
        "roles": "staff=viewer, ops=operator",
    }


def callback_for(provider, client, sub, claims=None, **answer):
    provider.put(f"/users/{sub}", json=claims or {}).raise_for_status()
    asked = client.get("/oidc/start?next=/agents")["Location"]
    assert parse_qs(urlsplit(asked).query)["code_challenge_method"] == ["S256"]
    return provider.post(asked, data={"sub": sub, **answer}).headers["Location"]


def sign_in(provider, sub, **claims):
    client = Client()
    return client.get(callback_for(provider, client, sub, claims))


def who(client):
    response = client.get("/account")
    return response.status_code == 200 and (response.wsgi_request.principal.name, response.wsgi_request.principal.role)


def test_the_sign_in_page_offers_it_only_when_it_is_set_up(client, settings):
    assert b"single sign-on" in client.get("/login").content
    settings.OIDC = settings.OIDC | {"issuer": ""}
    assert b"single sign-on" not in client.get("/login").content
    assert client.get("/oidc/start").status_code == 404


def test_the_role_follows_the_groups(provider):
    first = sign_in(provider, "u1", email="one@example.com", groups=["staff", "ops"])
    assert (first["Location"], who(first.client)) == ("/agents", ("one@example.com", "operator"))
    sign_in(provider, "u1", email="renamed@example.com", groups=["staff"])
    assert who(first.client) == ("one@example.com", "viewer")
    assert b"no longer in a group" in sign_in(provider, "u1", groups=[]).content
    assert not who(first.client)


def test_someone_in_no_listed_group_stays_out(provider):
    response = sign_in(provider, "u2", email="two@example.com", groups=["guests"])
    assert b"two@example.com, who has no access here" in response.content
    assert not who(response.client) and not Person.objects.exists()


def test_an_added_person_is_matched_by_a_verified_address_once(provider):
    people.add("three@example.com", "admin", ["one"])
    assert not who(sign_in(provider, "u3", email="three@example.com", email_verified=False).client)
    client = sign_in(provider, "u3", email="Three@example.com", email_verified=True, groups=["staff"]).client
    assert who(client) == ("three@example.com", "admin")
    assert b"password" not in client.get("/account").content
    assert not who(sign_in(provider, "u4", email="three@example.com", email_verified=True).client)


@pytest.mark.parametrize("email", ["\uff4bim@example.com", "\u212aim@example.com", "k\u0131m@example.com"])
def test_an_address_that_only_resembles_an_added_one_is_not_it(provider, email):
    people.add("kim@example.com", "admin")
    assert not who(sign_in(provider, "u10", email=email, email_verified=True).client)


def test_a_name_alone_makes_nobody_the_administrator(provider):
    people.first_administrator()
    name, role = who(sign_in(provider, "u5", email="admin", email_verified=True, groups=["staff"]).client)
    assert (name.startswith("admin ("), role) == (True, "viewer")


def test_a_link_and_one_sign_in_connect_an_account_whose_address_is_not_verified(provider, client):
    claims = {"email": "kim@example.com", "groups": ["ops"]}
    link = people.link_for(people.add("kim@example.com", "viewer", ["one"]), "")
    assert not who(sign_in(provider, "u11", **claims).client)
    client.get(link)
    asked = client.post("/account/connect").context["url"]
    assert client.get(provider.post(asked, data={"sub": "u11"}).headers["Location"])["Location"] == "/account"
    assert who(client) == who(sign_in(provider, "u11", **claims).client) == ("kim@example.com", "viewer")


def test_a_revoked_person_stays_out(provider):
    sign_in(provider, "u6", groups=["ops"])
    people.revoke(Person.objects.get())
    response = sign_in(provider, "u6", groups=["ops"])
    assert b"Your access was revoked" in response.content and not who(response.client)


def test_an_answer_works_only_for_the_browser_that_asked(provider, client):
    callback, other = callback_for(provider, client, "u7", {"groups": ["ops"]}), Client()
    assert other.get(callback).status_code == 403 and not who(other)
    assert client.get(callback).status_code == 302 and who(client)


def test_a_denial_is_explained(provider, client):
    assert b"The provider declined" in client.get(callback_for(provider, client, "u8", action="deny")).content


def test_a_provider_that_is_down_is_explained(client, settings):
    settings.OIDC = settings.OIDC | {"issuer": f"http://127.0.0.1:{free_port()}"}
    response = client.get("/oidc/start")
    assert response.status_code == 502 and b"could not be reached" in response.content


def test_a_bad_list_of_roles_names_the_setting(provider, settings):
    settings.OIDC = settings.OIDC | {"roles": "ops=root"}
    assert b"TASKWAKE_OIDC_ROLES must be" in sign_in(provider, "u9", groups=["ops"]).content
