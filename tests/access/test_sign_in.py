import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from tasks import clock
from tasks.models.access import AuditEntry, LoginLink, SignInTry
from tasks.queries.access import first_start
from tasks.rules.units import SECOND
from tasks.services import people

pytestmark = pytest.mark.django_db

PASSWORD = "a long enough phrase"


def inside(client):
    return client.get("/account").status_code == 200


def later(monkeypatch, seconds):
    moment = clock.now() + seconds * SECOND
    monkeypatch.setattr(clock, "now", lambda: moment)


def try_password(password, name="operator", address="127.0.0.1", **more):
    client = Client(REMOTE_ADDR=address)
    return client.post("/login", {"username": name, "password": password, **more})


def set_password(client, password=PASSWORD, **more):
    return client.post("/account", {"new_password1": password, "new_password2": password, **more})


@pytest.fixture
def operator(signed_in):
    client = signed_in("operator")
    assert set_password(client).status_code == 302
    return client


def test_a_link_signs_in_at_once_and_only_once():
    link, first, second = people.login_link("http://testserver/"), Client(), Client()
    assert first_start()
    assert link.rsplit("/", 1)[1] not in str(list(LoginLink.objects.values()))
    assert first.head(link).status_code == 405
    assert first.get(link)["Location"] == "/"
    assert inside(first) and not first_start()
    assert b"has been used or has expired" in second.get(link).content
    assert not inside(second)
    assert first.get(link)["Location"] == "/"


def test_a_new_link_ends_only_that_persons_earlier_one():
    kim, lee = people.add("kim", "viewer"), people.add("lee", "viewer")
    links = [people.link_for(person, "") for person in (kim, lee, kim)]
    assert [Client().get(link).status_code for link in links] == [403, 302, 302]


def test_anothers_link_asks_before_it_switches_accounts(signed_in):
    client, link = signed_in("admin"), people.link_for(people.add("kim", "viewer"), "")
    assert "Switch accounts?" in client.get(link).text
    assert client.get("/account").context["person"] == client.person and LoginLink.objects.exists()
    assert Client(enforce_csrf_checks=True).post(link).status_code == 403
    assert client.post(link)["Location"] == "/"
    assert client.get("/account").context["person"].user.username == "kim" and not LoginLink.objects.exists()


def test_a_dead_link_says_who_is_still_signed_in(signed_in):
    client = signed_in("viewer")
    client.get("/login/dead")
    assert "You are still signed in as viewer" in client.get("/account").text


def test_a_link_suggests_a_password_until_there_is_one(client):
    suggestion = '<a href="/account">Set a password</a>'
    client.get(people.login_link(""))
    assert suggestion in client.get("/people").text
    set_password(client)
    client.get(people.login_link(""))
    assert suggestion not in client.get("/people").text


def test_a_link_expires(client, monkeypatch):
    link = people.login_link("")
    later(monkeypatch, 24 * 3600 + 1)
    assert client.get(link).status_code == 403
    assert not inside(client)


def test_the_command_line_always_finds_an_administrator_of_every_agent():
    people.add("admin", "admin", ["one"])
    first = people.first_administrator()
    assert (first.user.username, first.agents, people.first_administrator()) == ("admin-2", None, first)
    people.revoke(first)
    assert people.first_administrator().user.username == "admin-3"


def test_a_password_signs_in_and_leads_back(operator, client):
    assert client.get("/agents?x=1")["Location"] == "/login?next=%2Fagents%3Fx%3D1"
    response = try_password(PASSWORD, name=" Operator", next="/agents?x=1")
    assert response["Location"] == "/agents?x=1"
    assert inside(response.client)
    response.client.post("/logout")
    assert not inside(response.client)


@pytest.mark.parametrize("target", ["https://example.com/", "//example.com", "/\\example.com", "javascript:x", "/a\nb"])
def test_sign_in_never_leads_to_another_site(operator, target):
    assert try_password(PASSWORD, next=target)["Location"] == "/"


@pytest.mark.parametrize(
    ("name", "password"),
    [("operator", "wrong"), ("stranger", PASSWORD), ("admin", ""), ("", ""), ("a\0b", "\0"), ("x" * 9999, "y")],
    ids=range(6),
)
def test_every_wrong_try_gets_the_same_answer(operator, name, password):
    people.first_administrator()
    response = try_password(password, name)
    assert (response.status_code, inside(response.client)) == (401, False)
    assert b"The name or the password is wrong." in response.content


def test_a_password_typed_as_the_name_is_kept_nowhere(operator):
    try_password("", name=PASSWORD)
    assert AuditEntry.objects.filter(action="session.refuse").count() == 1
    assert PASSWORD not in str([*AuditEntry.objects.values(), *SignInTry.objects.values()])


def test_guessing_is_throttled_without_locking_the_person_out(operator, monkeypatch):
    assert [try_password("guess").status_code for _ in range(6)] == [401] * 5 + [429]
    assert try_password(PASSWORD, name="OPERATOR").status_code == 429
    assert try_password(PASSWORD, address="127.0.0.2").status_code == 302
    later(monkeypatch, 15 * 60 + 1)
    assert try_password(PASSWORD).status_code == 302


@pytest.mark.parametrize("spelling", ["\uff41dmin", "adm\u0131n"])  # PostgreSQL may take a dotless i for an i.
def test_another_spelling_of_a_name_gets_no_tries_of_its_own(spelling):
    assert [try_password("guess", "admin").status_code for _ in range(5)] == [401] * 5
    assert try_password("guess", spelling).status_code == 429


def test_signing_in_clears_away_expired_sessions(signed_in, client):
    signed_in("viewer")
    Session.objects.update(expire_date=timezone.now())
    client.get(people.login_link(""))
    assert [session.pk for session in Session.objects.all()] == [client.session.session_key]


def test_one_address_cannot_try_many_names():
    assert [try_password("guess", f"name{n}").status_code for n in range(31)] == [401] * 30 + [429]


def test_many_addresses_cannot_try_one_name():
    assert [try_password("guess", address=f"127.0.0.{n}").status_code for n in range(101)] == [401] * 100 + [429]


def test_a_weak_password_is_refused(signed_in):
    assert b"too short" in set_password(signed_in("viewer"), "short").content


def test_changing_a_password_needs_the_current_one_and_ends_other_sessions(operator):
    elsewhere = try_password(PASSWORD).client
    assert b"The current password is wrong." in set_password(operator, "another long phrase", current="no").content
    assert inside(elsewhere)
    assert set_password(operator, "another long phrase", current=PASSWORD).status_code == 302
    assert (inside(operator), inside(elsewhere)) == (True, False)


def test_a_fresh_link_replaces_a_forgotten_password(operator, client, monkeypatch):
    client.get(people.link_for(operator.person, ""))
    assert set_password(client, "another long phrase").status_code == 302
    later(monkeypatch, 16 * 60)
    assert set_password(client, "a third long phrase").status_code == 400


def test_htmx_is_sent_to_sign_in_as_a_whole_page(client):
    response = client.get("/agents", headers={"HX-Request": "true"})
    assert (response.status_code, response["HX-Redirect"]) == (401, "/login")


@pytest.mark.parametrize("address", ["/login", "/agents", "/api/v1/docs", "/api/v1/tasks", "/nowhere"])
def test_the_policy_allows_nothing_inline_or_foreign(signed_in, address):
    policy = signed_in("viewer").get(address)["Content-Security-Policy"]
    sources = {source for directive in policy.split(";") for source in directive.split()[1:]}
    assert policy.startswith("default-src 'none'")
    assert sources == {"'none'", "'self'", "data:"}
