"""Behind TLS, through the proxy example, and what the checks say when something is missing."""

import json
import shutil
import ssl
import subprocess

import httpx
import pytest
from playwright.sync_api import expect
from websockets.sync.client import connect

from dashboard.checks import about_serving
from dashboard.roles import ROLES
from tests.support import events as ev
from tests.support.scratch import free_port
from tests.support.server import MANAGE, Server
from tests.support.services import Service

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")


class Proxy(Service):
    """deploy/nginx.conf, with only its addresses and its certificate changed."""

    def __init__(self, port, web, ingest):
        super().__init__(port)
        example = (MANAGE.parent / "deploy" / "nginx.conf").read_text()
        for old, new in {
            "web:8000": f"127.0.0.1:{web.port}",
            "ingest:8000": f"127.0.0.1:{ingest.port}",
            "listen 443": f"listen 127.0.0.1:{port}",
            "/etc/nginx/tls": str(self.folder),
        }.items():
            example = example.replace(old, new)
        folders = "".join(f"{kind}_temp_path temp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        outer = "daemon off; master_process off; pid pid; error_log stderr; events {}"
        (self.folder / "nginx.conf").write_text(f"{outer} http {{ access_log access.log; {folders}\n{example}}}")
        certify = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=test"
        names = ["-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run([*certify.split(), *names], cwd=self.folder, check=True, capture_output=True)

    def command(self):
        return [NGINX, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]


def test_the_proxy_example_carries_pages_live_updates_and_events(install, browser):
    if not NGINX:
        pytest.skip("nginx is not installed")
    port = free_port()
    url = f"https://127.0.0.1:{port}"
    web = install("--role", "web", "--role", "jobs", TASKWAKE_PUBLIC_URL=url).start()
    ingest = install("--role", "ingest", beside=web).start()
    headers = {"Authorization": f"Bearer {web.add_agent('worker')}"}
    assert web.http.get("/login").status_code == 301
    assert web.http.get("/healthz").status_code == 200

    with Proxy(port, web, ingest) as proxy, browser.new_context(ignore_https_errors=True) as context:
        trust = ssl.create_default_context(cafile=proxy.folder / "certificate.pem")
        with httpx.Client(base_url=url, verify=trust, headers=headers, trust_env=False, timeout=60) as client:
            assert client.post("/api/v1/events", json=ev.task("a/b")).json()["accepted"] == 1
            assert "16 MiB" in client.post("/api/v1/events", content=b" " * (2**24 + 1)).json()["error"]

        page = context.new_page()
        link = next(word for word in web.log.split() if word.startswith(f"{url}/login/"))
        page.goto(link)
        assert "max-age" in page.goto(f"{url}/tasks/worker/a%2Fb").headers["strict-transport-security"]
        assert {cookie["secure"] for cookie in context.cookies()} == {True}
        expect(page.locator("#live")).to_have_attribute("data-state", "live")
        # A precaution: this client reads and writes in two threads, and TLS 1.3 sends it session tickets unasked.
        trust.maximum_version = ssl.TLSVersion.TLSv1_2
        with connect(f"wss://127.0.0.1:{port}/ws/v1/events", ssl=trust, additional_headers=headers, proxy=None) as ws:
            ws.send(json.dumps({"batch": 1, "events": [ev.chunk("a/b", "doc", name="through-tls.txt")]}))
            expect(page.locator("main")).to_contain_text("through-tls.txt")
        logged = (proxy.folder / "access.log").read_text()
        assert "/tasks/worker" in logged and link.rpartition("/")[2] not in logged


@pytest.mark.slow
def test_the_deployment_check_is_clean_behind_tls_and_names_the_remedy_without(tmp_path):
    command = ["check", "--deploy", "--fail-level", "WARNING"]
    assert "set TASKWAKE_PUBLIC_URL" in Server(tmp_path).run(*command, check=False).stderr
    assert "no issues" in Server(tmp_path, TASKWAKE_PUBLIC_URL="https://taskwake.example.com").run(*command).stdout


@pytest.mark.parametrize(
    ("host", "roles", "changes", "expected"),
    [
        ("127.0.0.1", ROLES, {}, []),
        ("::1", ROLES, {}, []),
        ("0.0.0.0", ROLES, {}, ["W005", "W006"]),
        ("0.0.0.0", ROLES, {"PUBLIC_URL": "https://taskwake.example.com", "BEHIND_TLS": True}, []),
        ("localhost", ["ingest"], {}, ["W007"]),
        ("localhost", ROLES, {"SECRET_KEY": "short"}, ["W002"]),
    ],
)
def test_serving_says_what_it_needs(settings, host, roles, changes, expected):
    for name, value in changes.items():
        setattr(settings, name, value)
    assert [warning.id.removeprefix("taskwake.") for warning in about_serving(host, roles)] == expected


@pytest.mark.django_db
def test_pages_are_not_served_under_a_foreign_name(client):
    assert client.get("/login", headers={"Host": "localhost:8000"}).status_code == 200
    assert client.get("/login", headers={"Host": "rebound.example"}).status_code == 400
