"""Two processes on PostgreSQL and Redis, one of them killed again and again. Is anything lost, and is memory flat?"""

import argparse
import itertools
import json
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from websockets.sync.client import connect

from bench.harness import POSTGRESQL, Run, hardware, megabytes
from tests.faults.books import Count, Sender, query, stored, tasks_of
from tests.support.server import Server
from tests.support.services import Redis
from tests.support.waiting import wait_for

SENDERS = 3
STAY = 2  # seconds that a sender stays with the survivor before it tries the other again
SAMPLES = 20


def figure(name, value):
    print(f"  {name:<52}{value}", flush=True)


def send(sender, victim, survivor):
    while not sender.finishing:
        sender.pour(victim)
        sender.pour(survivor, STAY)
    assert sender.settle(survivor)


def kill_repeatedly(victim, over):
    lives = random.Random(0)
    for kills in itertools.count():
        if over.wait(lives.uniform(4, 12)):
            return kills
        victim.kill()
        victim.start()


def view(server, over):
    """An open overview page. Returns the number of frames that changed it."""
    headers, changes = {"Authorization": f"Bearer {server.token()}"}, 0
    with connect(f"ws://127.0.0.1:{server.port}/ws/live?view=overview", additional_headers=headers, proxy=None) as page:
        while not over.wait(1):
            changes += bool(json.loads(page.recv(120))["regions"])
            page.send("shown")
    return changes


def soak(survivor, victim, senders, seconds):
    over, started = threading.Event(), time.monotonic()
    with ThreadPoolExecutor(len(senders) + 2) as threads:
        sending = [threads.submit(send, sender, victim, survivor) for sender in senders]
        kills, frames = threads.submit(kill_repeatedly, victim, over), threads.submit(view, survivor, over)
        try:
            for sample in range(1, SAMPLES + 1):
                time.sleep(max(0, started + seconds * sample / SAMPLES - time.monotonic()))
                answered = sum(sender.answered.events for sender in senders)
                moment = f"{time.monotonic() - started:4.0f} s, {answered:,} events answered"
                figure(moment, f"the survivor holds {megabytes(survivor):.1f} MB")
        finally:
            over.set()
            for sender in senders:
                sender.finishing = True
    for each in sending:
        each.result()
    figure("Kills", kills.result())
    figure("Updates of an open page", f"{frames.result():,}")


def balances(server, senders):
    wait_for(lambda: not query(server, "SELECT 1 FROM change LIMIT 1"), "warnings to be derived", timeout=120)
    counts = [stored(server, sender.agent) for sender in senders]
    tasks = [task for sender in senders for task in tasks_of(server, sender.agent)]
    canceled = {task["taskId"] for task in tasks if task["state"] == "canceled"}
    due = {task["taskId"] for task in tasks if any(each["taskId"] in canceled for each in task["references"])}
    warned = {task["taskId"] for task in tasks if task["warnings"]}
    figure("Sent", sum((sender.sent for sender in senders), Count()))
    figure("Stored", sum(counts, Count()))
    figure("Sent again, and recognised", f"{sum(sender.duplicates for sender in senders):,} events")
    figure("Tasks that refer to a canceled one, and warned", f"{len(due):,} and {len(warned):,}")
    return counts == [sender.sent for sender in senders] and warned == due


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--rate", type=int, default=300, help="events a second, repeats included")
    options = parser.parse_args()
    print(f"Soak, {options.seconds} s at {options.rate} events/s. {hardware()}", flush=True)
    with Run() as run, Redis() as redis, run.install(POSTGRESQL, TASKWAKE_REDIS_URL=redis.url) as survivor:
        survivor.token()
        with Server(survivor.folder, **survivor.env) as victim:
            victim.tokens = survivor.tokens
            rate = options.rate / SENDERS
            senders = [Sender(f"agent{n}", size=25, in_flight=4, rate=rate, repeat_every=10) for n in range(SENDERS)]
            soak(survivor, victim, senders, options.seconds)
        right = balances(survivor, senders)
        figure("Tracebacks in the two logs", (survivor.log + victim.log).count("Traceback"))
    sys.exit(0 if right else "What is stored differs from what was sent.")


if __name__ == "__main__":
    main()
