"""Every route, with every role."""

import pytest
from django.test import Client
from django.urls import path

from tasks.models.access import AuditEntry
from tasks.models.log import EventRow
from tasks.services import tokens
from tests.access.routes import routes
from tests.support import events as ev
from tests.support.recording import send

# Written out again, so that the product's own table is not its own judge.
ADMITTED = {
    "ingest": {"ingest", "admin"},
    "ask": {"ask", "viewer", "operator", "admin"},
    "viewer": {"viewer", "operator", "admin"},
    "operator": {"operator", "admin"},
    "admin": {"admin"},
}
PUBLIC = {
    *("/healthz", "/readyz", "/login", "/login/%(secret)s", "/logout", "/oidc/start", "/oidc/callback"),
    *("/api/", "/api/v1/", "/api/v1/docs", "/api/v1/openapi.json", "/reporter/%(name)s"),
}
GUARDED = sorted(
    {route for route in routes() if route.role in ADMITTED}, key=lambda route: (route.template, route.method or "")
)


def undeclared(found):
    return [route.template for route in found if route.role not in {*ADMITTED, "public"}]


def test_every_route_declares_a_role():
    assert undeclared(routes()) == []


def test_a_route_with_no_role_is_noticed():
    assert undeclared(routes([path("open/<int:pk>", lambda request, pk: None)])) == ["/open/%(pk)s"]


def test_only_these_routes_are_public():
    assert {route.template for route in routes() if route.role == "public"} == PUBLIC


def test_managing_access_is_for_administrators():
    managing = ("/people", "/tokens", "/audit", "/agents/new", "/agents/edit", "/agents/token")
    assert {route.role for route in GUARDED if route.template.startswith(managing)} == {"admin"}


def ask(client, route, method, **options):
    address, query = route.url("worker", "t1", number=999)
    response = client.generic(method, f"{address}?{query}", **options)
    turned_to_sign_in = response.status_code == 302 and response["Location"].startswith("/login")
    return (
        "unknown"
        if response.status_code == 401 or turned_to_sign_in
        else "refused"
        if response.status_code == 403
        else "admitted"
    )


def with_token(token):
    return Client(headers={"Authorization": f"Bearer {token}"})


@pytest.mark.django_db(transaction=True)
def test_each_route_admits_its_role_and_no_other(signed_in):
    send(ev.task("t1"))
    revoked = tokens.create_token("revoked", "admin")
    tokens.revoke_token(tokens.live_tokens().get())
    callers = [(Client(), None, None, "nobody"), (with_token("tw_wrong"), None, None, "wrong token")]
    callers.append((with_token(revoked), None, None, "revoked token"))
    for agents in (None, ["worker"]):
        callers += [(with_token(tokens.create_token(role, role, agents)), role, agents, "token") for role in ADMITTED]
        callers += [(signed_in(role, agents), role, agents, "person") for role in ("viewer", "operator", "admin")]

    wrong = []
    for route in GUARDED:
        for client, role, agents, kind in callers:
            if role is None or (kind == "person" and route.role == "ingest"):  # no cookie counts on a way in
                expected = "unknown"
            else:
                expected = (
                    "admitted" if role in ADMITTED[route.role] and not (route.every_agent and agents) else "refused"
                )
            for method in [route.method] if route.method else ["GET", "POST"]:
                if (got := ask(client, route, method)) != expected:
                    wrong.append(f"{method} {route.template} by {kind} {role} of {agents}: {got}, not {expected}")
    assert len(GUARDED) > 30
    assert wrong == []


@pytest.mark.django_db(transaction=True)
def test_a_viewer_changes_nothing(signed_in):
    send(ev.task("t1"))
    viewer, events = signed_in("viewer"), EventRow.objects.count()
    for route in GUARDED:
        address, query = route.url("worker", "t1", reason="why")
        viewer.post(f"{address}?{query}", query, content_type="application/x-www-form-urlencoded")
    assert (EventRow.objects.count(), AuditEntry.objects.count()) == (events, 0)


@pytest.mark.django_db(transaction=True)
def test_a_session_posts_nothing_without_its_csrf_token(signed_in):
    client = Client(enforce_csrf_checks=True)
    client.force_login(signed_in("admin").person.user)
    posts = [route for route in GUARDED if route.method in (None, "POST")]
    assert [route.template for route in posts if ask(client, route, "POST") == "admitted"] == []
