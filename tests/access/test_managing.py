"""The pages for people and tokens."""

import pytest
from django.test import Client

from tasks import clock
from tasks.models.access import AuditEntry, Person, Token
from tasks.rules.units import SECOND
from tasks.services import agents, people, tokens

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def two_agents():
    agents.save("one")
    agents.save("two")


def token_pk(text):
    return Token.objects.get(digest=tokens.digest(text)).pk


def test_a_new_person_gets_a_link_to_their_role_and_agents(signed_in, client):
    form = {"name": "night shift", "role": "operator", "reach": "some", "agents": ["one"]}
    client.get(signed_in("admin").post("/people/new", form).context["secret"])
    principal = client.get("/account").wsgi_request.principal
    assert (principal.name, principal.role, principal.agents) == ("night shift", "operator", {"one"})


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"name": "ADMIN"}, "is taken"),
        ({"role": "ingest"}, "Select a valid choice"),
        ({"reach": "some"}, "Choose at least one agent"),
        ({"agents": ["one"]}, "Agents are chosen below"),
    ],
)
def test_a_bad_person_is_refused_with_the_cause(signed_in, form, cause):
    response = signed_in("admin").post("/people/new", {"name": "new", "role": "viewer", "reach": "all"} | form)
    assert (response.status_code, Person.objects.count()) == (400, 1)
    assert cause in response.text


def test_a_change_of_role_holds_at_once(signed_in):
    operator = signed_in("admin", name="second")
    signed_in("admin").post(f"/people/{operator.person.pk}", {"role": "viewer", "reach": "all"})
    assert operator.get("/tokens").status_code == 403


def test_revoking_ends_sessions_and_links_for_good(signed_in, client):
    admin, viewer = signed_in("admin"), signed_in("viewer")
    link = people.link_for(viewer.person, "")
    admin.post(f"/people/{viewer.person.pk}/revoke")
    new_link = admin.post(f"/people/{viewer.person.pk}/restore").context["secret"]
    assert (viewer.get("/account").status_code, client.get(link).status_code) == (302, 403)
    assert client.get(new_link).status_code == 302


def test_nobody_changes_their_own_access(signed_in):
    admin = signed_in("admin")
    for action in ("", "/revoke"):
        assert admin.post(f"/people/{admin.person.pk}{action}", {"role": "viewer", "reach": "all"}).status_code == 404


def test_a_token_is_shown_once_and_only_its_hash_is_kept(signed_in):
    admin = signed_in("admin")
    response = admin.post("/tokens/new", {"name": "script", "role": "ask", "reach": "all"})
    text = response.context["secret"]
    assert "no-store" in response["Cache-Control"]
    assert tokens.principal_of_token(text).role == "ask"
    assert text not in str([admin.get("/tokens").text, *Token.objects.values(), *AuditEntry.objects.values()])


def test_a_rotated_token_works_through_its_grace_period(signed_in, monkeypatch):
    old = tokens.create_token("script", "operator", ["one"])
    new = signed_in("admin").post(f"/tokens/{token_pk(old)}/rotate", {"grace": 3600}).context["secret"]
    assert tokens.principal_of_token(old)
    moment = clock.now() + 3601 * SECOND
    monkeypatch.setattr(clock, "now", lambda: moment)
    principal = tokens.principal_of_token(new)
    assert (tokens.principal_of_token(old), principal.role, principal.agents) == (None, "operator", {"one"})


def test_revoking_a_token_asks_first(signed_in):
    admin, text = signed_in("admin"), tokens.create_token("script", "viewer")
    assert "Revoke this token?" in admin.get(f"/tokens/{token_pk(text)}/revoke").text
    assert tokens.principal_of_token(text)
    admin.post(f"/tokens/{token_pk(text)}/revoke")
    assert tokens.principal_of_token(text) is None


@pytest.mark.parametrize("address", ["/people/new", "/tokens/new"])
def test_a_limited_administrator_grants_only_their_own_agents(signed_in, address):
    admin, form = signed_in("admin", ["one"]), {"name": "wider", "role": "admin"}
    for reach in ({"reach": "all"}, {"reach": "some", "agents": ["one", "two"]}, {"reach": "some"}, {}):
        assert admin.post(address, form | reach).status_code == 400
    assert (Person.objects.count(), Token.objects.count()) == (1, 0)
    assert admin.post(address, form | {"reach": "some", "agents": ["one"]}).status_code == 200


@pytest.mark.parametrize("reach", [None, ["one", "two"], ["two"]])
def test_a_limited_administrator_cannot_touch_what_reaches_further(signed_in, reach):
    admin = signed_in("admin", ["one"])
    person, token = people.add("wider", "viewer", reach).pk, token_pk(tokens.create_token("wider", "viewer", reach))
    addresses = [f"/people/{person}{action}" for action in ("", "/link", "/revoke", "/restore")]
    addresses += [
        f"/tokens/{token}/rotate",
        f"/tokens/{token}/revoke",
        "/agents/token?agent=two",
        "/agents/edit?agent=two",
    ]
    form = {"role": "viewer", "reach": "some", "agents": ["one"], "grace": 0}
    assert {admin.post(address, form).status_code for address in addresses} == {404}
    assert "wider" not in admin.get("/people").text + admin.get("/tokens").text


def test_a_limited_administrator_cannot_widen_another_or_add_a_foreign_agent(signed_in):
    admin, helper = signed_in("admin", ["one"]), people.add("second", "admin", ["one"])
    assert admin.post(f"/people/{helper.pk}", {"role": "admin", "reach": "all"}).status_code == 400
    for name in ("two", "three"):
        assert "not one of them" in admin.post("/agents/new", {"name": name}).text
    assert not Token.objects.exists()


def test_a_link_made_before_a_person_got_more_agents_ends_and_that_is_said(signed_in):
    person = people.add("promoted", "viewer", ["one"])
    link = signed_in("admin", ["one"]).post(f"/people/{person.pk}/link").context["secret"]
    admin = signed_in("admin")
    assert "Giving them more agents ends it" in admin.get(f"/people/{person.pk}").text
    saved = admin.post(f"/people/{person.pk}", {"role": "admin", "reach": "all"}, follow=True)
    assert "unused sign-in link has stopped working" in saved.text
    assert Client().get(link).status_code == 403


@pytest.mark.parametrize(
    ("role", "reach"), [("viewer", ["one", "two"]), ("admin", ["one", "two"]), ("viewer", ["one"])]
)
def test_saving_a_person_with_no_more_agents_keeps_their_link(signed_in, role, reach):
    person = people.add("kim", "viewer", ["one", "two"])
    link, form = people.link_for(person, ""), {"role": role, "reach": "some", "agents": reach}
    assert "stopped working" not in signed_in("admin").post(f"/people/{person.pk}", form, follow=True).text
    assert Client().get(link).status_code == 302


def test_the_api_says_whether_a_change_ended_a_link(client):
    person, token = people.add("kim", "viewer", ["one"]), tokens.create_token("script", "admin")
    people.link_for(person, "")

    def ended(reach):
        body, headers = {"id": person.pk, "role": "operator", "agents": reach}, {"Authorization": f"Bearer {token}"}
        return client.post("/api/v1/people/change", body, "application/json", headers=headers).json()["linkEnded"]

    assert [ended(["one"]), ended(["two"]), ended(None)] == [False, True, False]
