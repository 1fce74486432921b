"""Celery's Flower, from PyPI, fed batches of task events through Redis as Celery's workers send them."""

import base64
import json
import re
import subprocess
import sys
import time
import uuid
from pathlib import Path

import httpx
import redis

from bench.load import BATCH
from tests.support.scratch import free_port
from tests.support.services import Redis
from tests.support.waiting import wait_for

_HOME = Path(sys.prefix) / "flower"
_AHEAD = 5_000  # events sent and not yet counted: enough that Flower never waits, too few for Redis to drop any
_CHANNEL = "/0.celeryev/task.multi"
_STEPS = (
    {"type": "task-received", "name": "documents.translate", "args": "('contract.txt',)", "kwargs": "{}", "retries": 0},
    {"type": "task-started"},
    {"type": "task-succeeded", "result": "'contract.de.txt'", "runtime": 0.25},
)


def version():
    """Installs it the first time."""
    if not (_HOME / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", _HOME], check=True)
        packages = ("flower", "redis", "packaging")  # Kombu's Redis transport imports the last without asking for it.
        subprocess.run([_HOME / "bin/pip", "install", "-qq", *packages], check=True, stdout=sys.stderr)
        (_HOME / "installed").touch()
    return next(_HOME.glob("lib/*/site-packages/flower-*.dist-info")).stem.partition("-")[2]


def rate(count):
    """Events a second, by Flower's own count of those that it has taken in."""
    port, warming, messages = free_port(), _messages(10 * BATCH), _messages(count)
    with Redis() as broker, redis.Redis(port=broker.port) as client, httpx.Client(trust_env=False) as http:

        def counted():
            try:
                metrics = http.get(f"http://127.0.0.1:{port}/metrics", timeout=60).text
            except httpx.TransportError:
                return None
            return sum(map(float, re.findall(r"^flower_events_total{.*} (\S+)$", metrics, re.MULTILINE)))

        def feed(messages):
            before, sent, done, began = counted(), 0, 0, time.perf_counter()
            while done < len(messages) * BATCH:
                while sent < len(messages) and sent * BATCH < done + _AHEAD:
                    assert client.publish(_CHANNEL, messages[sent]) == 1, "Flower is not listening."
                    sent += 1
                time.sleep(0.05)
                done = counted() - before
                assert time.perf_counter() - began < 300, f"Flower counted only {done:,.0f} events."
            return done / (time.perf_counter() - began)

        command = [_HOME / "bin/python", "-m", "celery", "--broker", broker.url, "flower", "--address=127.0.0.1"]
        command += [f"--port={port}", "--logging=error"]
        with subprocess.Popen(command, cwd=broker.folder, stdout=sys.stderr) as flower:
            try:
                wait_for(lambda: counted() is not None and client.pubsub_numpat(), "Flower")
                feed(warming)
                return feed(messages)
            finally:
                flower.kill()


def _messages(count):
    events = []
    while len(events) < count:
        ids = [str(uuid.uuid4()) for _ in range(BATCH)]
        events += [{"uuid": id, "hostname": "celery@worker", "pid": 1, **step} for step in _STEPS for id in ids]
    events = [event | {"clock": n, "timestamp": time.time(), "utcoffset": 0} for n, event in enumerate(events)]
    return [_message(events[start : start + BATCH]) for start in range(0, count, BATCH)]


def _message(events):
    route = {"exchange": "celeryev", "routing_key": "task.multi"}
    return json.dumps(
        {
            "body": base64.b64encode(json.dumps(events).encode()).decode(),
            "content-encoding": "utf-8",
            "content-type": "application/json",
            "headers": {},
            "properties": {"delivery_info": route, "body_encoding": "base64", "delivery_tag": str(uuid.uuid4())},
        }
    )
