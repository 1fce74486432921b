"""Single sign-on against providers whose ID token and userinfo answer differ, as Okta's and Entra ID's do."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from django.test import Client
from joserfc import jwt
from joserfc.jwk import ECKey

from tasks.models.access import AuditEntry, Person
from tasks.services import people
from tasks.services.tokens import digest

pytestmark = pytest.mark.django_db

KIM = "kim@example.com"
AS_INVITED = (KIM, "viewer", {"one"})
OVERAGES = [
    {"_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {"endpoint": "http://127.0.0.1/groups"}}},
    {"hasgroups": True},
]


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = self.server.answers[self.path]
        self.send_response(500 if body is None else 200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST = answer

    def log_message(self, *arguments):
        pass


class Provider(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.key = f"http://127.0.0.1:{self.server_port}", ECKey.generate_key(auto_kid=True)
        endpoints = {f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "userinfo")}
        about = {"issuer": self.url, "jwks_uri": f"{self.url}/keys", "id_token_signing_alg_values_supported": ["ES256"]}
        self.answers = {"/.well-known/openid-configuration": about | endpoints, "/keys": {"keys": [self.key.as_dict()]}}

    def sign_in(self, id_token, userinfo=(), client=None, asked=None):
        """`userinfo=None` makes that endpoint fail."""
        client, now = client or Client(), int(time.time())
        query = parse_qs(urlsplit(asked or client.get("/oidc/start")["Location"]).query)
        claims = {"iss": self.url, "sub": "s1", "aud": "taskwake", "iat": now, "exp": now + 600, **id_token}
        signed = jwt.encode({"alg": "ES256", "kid": self.key.kid}, claims | {"nonce": query["nonce"][0]}, self.key)
        self.answers["/token"] = {"access_token": "access", "token_type": "Bearer", "id_token": signed}
        self.answers["/userinfo"] = None if userinfo is None else {"sub": claims["sub"], **dict(userinfo)}
        return client.get("/oidc/callback", {"code": "code", "state": query["state"][0]})

    def connect(self, client, id_token, **form):
        return self.sign_in(id_token, client=client, asked=client.post("/account/connect", form).context["url"])


@pytest.fixture(scope="module")
def provider():
    with Provider() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def configured(provider, settings, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    settings.OIDC = settings.OIDC | {"issuer": provider.url, "client_id": "taskwake", "roles": "ops=operator"}


@pytest.fixture
def kim():
    return people.add(KIM, "viewer", ["one"])


def who(client):
    principal = getattr(client.get("/account").wsgi_request, "principal", None)
    return principal and (principal.name, principal.role, principal.agents)


def by_link(person):
    return Client().get(people.link_for(person, "")).client


@pytest.mark.parametrize("roles", ["", "ops=operator"])
@pytest.mark.parametrize(
    ("id_token", "userinfo"),
    [
        ({"email": KIM}, {"email": KIM, "email_verified": True}),
        ({}, {"email": "Kim@Example.com", "email_verified": "true"}),
        ({"email": KIM, "xms_edov": True}, {"email": KIM}),
        ({"email": KIM, "xms_edov": "1"}, None),
    ],
)
def test_a_verified_address_signs_in_the_invited_person(provider, kim, settings, roles, id_token, userinfo):
    settings.OIDC = settings.OIDC | {"roles": roles}
    assert who(provider.sign_in(id_token | {"groups": ["ops"]}, userinfo).client) == AS_INVITED
    assert who(provider.sign_in({}, None).client) == AS_INVITED
    assert AuditEntry.objects.filter(action="person.connect", subject=KIM).count() == Person.objects.count() == 1


@pytest.mark.parametrize("groups", [[], ["ops"]])
@pytest.mark.parametrize(
    ("id_token", "userinfo"),
    [
        ({"email": KIM}, {"email": KIM}),
        ({"email": KIM}, None),
        ({"preferred_username": KIM}, {}),
        ({"email": "other@example.com", "email_verified": True, "upn": KIM}, {}),
        ({"email": KIM, "xms_edov": False}, {}),
        ({"email": KIM, "email_verified": "false", "xms_edov": True}, {}),
        ({"email": KIM, "email_verified": False}, {"email": KIM, "email_verified": True}),
        ({"email": KIM}, {"email": "other@example.com", "email_verified": True}),
        ({"email": KIM}, {"email_verified": True}),
        ({"email_verified": True}, {"email": KIM}),
        ({"email": KIM}, {"sub": "another", "email": KIM, "email_verified": True}),
    ],
)
def test_an_unverified_address_gets_neither_that_account_nor_a_second(provider, kim, groups, id_token, userinfo):
    response = provider.sign_in(id_token | {"groups": groups}, userinfo)
    assert response.status_code == 403 and "Connect single sign-on" in response.text
    assert (who(response.client), Person.objects.get().identity) == (None, None)


def test_a_group_does_not_get_round_a_limit_on_a_plain_name(provider):
    people.add("kim", "viewer", ["one"])
    assert provider.sign_in({"preferred_username": "Kim", "groups": ["ops"]}).status_code == 403


def test_a_new_account_at_the_provider_takes_over_only_by_a_fresh_link(provider, kim):
    claims = {"email": KIM, "email_verified": True, "groups": ["ops"]}
    assert provider.sign_in(claims).client.post("/account/connect").status_code == 409
    assert "another account at the provider" in provider.sign_in(claims | {"sub": "s2"}).text
    provider.connect(by_link(Person.objects.get()), {"sub": "s2"})
    assert [who(provider.sign_in(claims | {"sub": sub}).client) for sub in ("s1", "s2")] == [None, AS_INVITED]


@pytest.mark.parametrize("verified", [True, False])
def test_a_second_account_from_an_earlier_release_gives_way(provider, kim, verified):
    identity, claims = digest(f"{provider.url} s1"), {"email": KIM, "email_verified": verified, "groups": ["ops"]}
    second = people.add(f"{KIM} ({identity[:8]})", "operator")
    Person.objects.filter(pk=second.pk).update(identity=identity, by_group=True)
    if not verified:
        assert provider.sign_in(claims).status_code == 403
        provider.connect(by_link(kim), claims)
    assert who(provider.sign_in(claims).client) == AS_INVITED
    assert not Person.objects.get(pk=second.pk).user.is_active


def test_connecting_needs_the_password_and_then_removes_it(provider, kim, client):
    kim.user.set_password("a long enough phrase")
    kim.user.save()
    client.force_login(kim.user)
    assert "password is wrong" in client.post("/account/connect", {"current": "no"}, follow=True).text
    provider.connect(client, {}, current="a long enough phrase")
    assert who(client) == AS_INVITED and not Person.objects.get().user.has_usable_password()


def test_an_account_that_signs_in_someone_else_is_not_connected(provider, kim):
    claims, client = {"email": "lee@example.com", "groups": ["ops"]}, by_link(kim)
    provider.sign_in(claims)
    provider.connect(client, claims)
    assert "already signs in lee@example.com" in client.get("/account").text and who(client) == AS_INVITED


def test_a_plain_sign_in_connects_nothing_and_says_that_it_switched(provider, kim):
    client = by_link(kim)
    client.post("/account/connect")
    provider.sign_in({"email": "lee@example.com", "groups": ["ops"]}, client=client)
    assert f"signed in as lee@example.com, not {KIM}" in client.get("/account").text
    assert Person.objects.get(pk=kim.pk).identity is None


@pytest.mark.parametrize("roles", ["ops=operator", "ops=operator,*=viewer"])
@pytest.mark.parametrize("overage", OVERAGES)
def test_groups_that_are_left_out_change_nothing(provider, settings, roles, overage):
    settings.OIDC = settings.OIDC | {"roles": roles}
    first = provider.sign_in({"email": KIM}, {"groups": ["ops"]}).client
    response = provider.sign_in({"email": KIM, **overage})
    assert response.status_code == 403 and "left out your groups" in response.text
    assert who(first) == (KIM, "operator", None)


@pytest.mark.parametrize("overage", OVERAGES)
def test_groups_that_are_left_out_stop_only_those_who_need_them(provider, kim, settings, overage):
    assert who(provider.sign_in({"email": KIM, "xms_edov": True, **overage}).client) == AS_INVITED
    lee = {"sub": "s2", "email": "lee@example.com", **overage}
    assert "left out your groups" in provider.sign_in(lee).text
    settings.OIDC = settings.OIDC | {"roles": "ops=operator,*=viewer"}
    assert [who(provider.sign_in(lee).client) for _ in range(2)] == [("lee@example.com", "viewer", None)] * 2


@pytest.mark.parametrize("userinfo", [None, {"sub": "another"}])
def test_a_failure_of_userinfo_is_not_a_loss_of_groups(provider, userinfo):
    first = provider.sign_in({"email": KIM}, {"groups": ["ops"]}).client
    response = provider.sign_in({"email": KIM}, userinfo)
    assert response.status_code == 403 and "no longer" not in response.text and who(first)


def test_a_missing_claim_is_named(provider):
    assert "sent no claim named groups" in provider.sign_in({"email": KIM}).text
