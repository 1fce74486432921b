"""From sending an event to seeing it on the task's page, in Chromium."""

import json
import random
import time

from bench.harness import Row, agent_token, ms, p95, pour
from tests.support import events as ev
from tests.support.browser import chromium, signed_in

ROUNDS = 20
WATCH = """text => {
    window.seen = new Promise(resolve => new MutationObserver((_, observer) => {
        if (!document.body.textContent.includes(text)) return;
        observer.disconnect();
        requestAnimationFrame(() => resolve(Date.now() / 1000));
    }).observe(document.body, {subtree: true, childList: true, characterData: true}));
}"""


def delays(server, page):
    pauses = random.Random(1)
    with server.socket(agent_token(server)) as socket:
        for number in range(ROUNDS):
            name = f"doc-{number}.txt"
            page.evaluate(WATCH, name)
            time.sleep(pauses.uniform(0, 0.3))  # so that events do not fall in step with the server's own rhythm
            sent = time.time()
            socket.send(json.dumps({"batch": number, "events": [ev.chunk("t", name, name=name, last=True)]}))
            yield page.evaluate("window.seen") - sent
            socket.recv()


def measure(run):
    with chromium() as browser, run.install() as server:
        pour(server, [ev.task("t")])
        page = signed_in(browser, server)
        page.goto(server.task_url("worker", "t"))
        page.wait_for_selector('#live[data-state="live"]', state="attached")
        delay = p95(list(delays(server, page)))
    yield Row("Event to paint in Chromium, p95, with no load", "under 500 ms", ms(delay), delay < 0.5)
