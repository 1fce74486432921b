"""Who may open a socket, and that it closes when another process takes their access away."""

import html
import json
import re

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support import events as ev


@pytest.fixture(scope="module")
def other(server, module_install):
    return module_install(beside=server).start()


def session(server, link):
    http = httpx.Client(base_url=server.url, trust_env=False, follow_redirects=True, timeout=60)
    token = re.search(r'name="csrf-token" content="(\w+)"', http.get(link).text)[1]
    http.headers["X-CSRFToken"] = token
    return http


@pytest.fixture(scope="module")
def admin(other):
    return session(other, other.login_link())


def new_viewer(server, admin, name):
    """Their session on `server`, and their page on the other process."""
    added = admin.post("/people/new", data={"name": name, "role": "viewer", "reach": "all"})
    link = html.unescape(re.search(r'id="secret">http://[^/]+([^<]+)<', added.text)[1])
    return session(server, link), re.search(rf'href="(/people/\d+)">{name}<', admin.get("/people").text)[1]


def live(server, http=None, origin="own", **headers):
    if http:
        headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in http.cookies.items())
    url = f"ws://127.0.0.1:{server.port}/ws/live?view=agents"
    return connect(url, origin=server.url if origin == "own" else origin, additional_headers=headers, proxy=None)


def close_code(socket):
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            socket.recv(timeout=45)
    return closed.value.rcvd.code


def test_the_live_socket_needs_a_viewer_on_the_dashboards_own_page(server, admin):
    with live(server, admin) as socket:
        assert json.loads(socket.recv(timeout=45))["state"] == "live"
    refused = [
        {"http": admin, "origin": origin} for origin in ("http://example.com", "http://127.0.0.1:1", "null", None)
    ]
    for options in [*refused, {}, {"Authorization": f"Bearer {server.token('ingest')}"}]:
        with pytest.raises(InvalidStatus, match=r"HTTP 40[03]"):
            live(server, **options)


def test_a_revoked_token_loses_its_socket_and_others_keep_theirs(server):
    token = server.add_agent("leaving")
    with server.socket(token) as leaving, server.socket() as staying:
        server.run("token", "revoke", "leaving")
        assert close_code(leaving) == 4401
        staying.send(json.dumps({"batch": 1, "events": [ev.task("t1", agent="staying")]}))
        assert json.loads(staying.recv(timeout=45))["accepted"] == 1


def test_a_revoked_person_loses_their_socket(server, admin):
    viewer, page = new_viewer(server, admin, "revoked")
    with live(server, viewer) as socket:
        admin.post(f"{page}/revoke")
        assert close_code(socket) == 4401


def test_signing_out_closes_the_socket(server, admin):
    viewer, _ = new_viewer(server, admin, "leaver")
    with live(server, viewer) as socket:
        viewer.post("/logout")
        assert close_code(socket) == 4401


def test_a_narrower_limit_closes_the_socket(server, admin):
    server.send(ev.task("t1"), agent="kept")
    viewer, page = new_viewer(server, admin, "narrowed")
    with live(server, viewer) as socket:
        admin.post(page, data={"role": "viewer", "reach": "some", "agents": "kept"}).raise_for_status()
        assert close_code(socket) in (4401, 1012)
