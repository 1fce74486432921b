"""From sending an event to seeing it on the task's page, in Chromium."""

import json
import random
import time

from bench.harness import databases, figure, heading, running_server, spread
from tests.support import events as ev
from tests.support.browser import chromium, signed_in

ROUNDS = 30
WATCH = """text => {
    window.seen = new Promise(resolve => new MutationObserver((_, observer) => {
        if (!document.body.textContent.includes(text)) return;
        observer.disconnect();
        requestAnimationFrame(() => resolve(Date.now() / 1000));
    }).observe(document.body, {subtree: true, childList: true, characterData: true}));
}"""


def delays(server, page):
    pauses = random.Random(1)
    with server.socket(server.add_agent("worker")) as socket:
        for number in range(ROUNDS):
            name = f"doc-{number}.txt"
            page.evaluate(WATCH, name)
            time.sleep(pauses.uniform(0, 0.3))  # so that events do not fall in step with the server's own rhythm
            sent = time.time()
            socket.send(json.dumps({"batch": number, "events": [ev.chunk("t", name, name=name, last=True)]}))
            yield page.evaluate("window.seen") - sent
            socket.recv()


def main():
    heading("Event to screen")
    with chromium() as browser:
        for database in databases():
            with running_server(database) as server:
                server.send(ev.task("t"))
                page = signed_in(browser, server)
                page.goto(server.task_url("worker", "t"))
                page.wait_for_selector('#live[data-state="live"]', state="attached")
                figure(f"On {database}, {ROUNDS} events", spread(list(delays(server, page))))
                page.context.close()


if __name__ == "__main__":
    main()
