"""Real deliveries to a receiver on loopback, set up as an administrator would."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.support import events as ev
from tests.support.waiting import wait_for


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status = self.server.status
            self.server.posts.append(
                (self.path, dict(self.headers), self.rfile.read(int(self.headers["Content-Length"])), status)
            )
            self.send_response(status)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.status = [], 200
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def add(page, name, way, url):
    page.get_by_role("link", name="Add a destination").click()
    page.get_by_label("Name").fill(name)
    page.get_by_label(way).check()
    page.get_by_label("URL").fill(url)
    page.get_by_role("button", name="Add destination").click()


def test_a_test_through_apprise_and_a_signed_webhook_that_is_retried_across_a_crash(server, page, receiver):
    page.goto("/alerts")
    add(page, "Chat", "Apprise", f"json://127.0.0.1:{receiver.server_port}/apprise-secret")
    page.get_by_role("button", name="Send a test").click()
    expect(page.locator("#raised")).to_contain_text("Sentto Chat")
    assert json.loads(receiver.posts[0][2])["message"].endswith(f"{server.url}/alerts")

    add(page, "Pager", "A signed webhook", f"http://127.0.0.1:{receiver.server_port}/hook-secret")
    key = page.locator("#secret").inner_text()
    page.get_by_role("link", name="Done").click()
    receiver.status = 503
    server.send(ev.status("t", "canceled"))
    server.send(ev.spend("t", "1"))
    expect(page.locator("#raised")).to_contain_text("to Pager: It answered 503.")
    server.kill()
    receiver.status = 200
    server.start()

    def tries():
        return [post for post in receiver.posts if post[0] == "/hook-secret"]

    wait_for(lambda: tries()[-1][3] == 200, timeout=120)
    _, headers, body, _ = tries()[-1]
    alert = Webhook(key).verify(body, headers)
    assert (alert["type"], alert["data"]["taskId"]) == ("active_after_cancel", "t")
    assert {post[1]["webhook-id"] for post in tries()} == {headers["webhook-id"]}
    assert server.get(alert["data"]["url"]).status_code == 200
    assert "-secret" not in server.log + server.get("/alerts").text + server.get("/audit").text
