"""One very large artifact: how much memory do its preview, its download and the list of tasks take?"""

import base64
import hashlib
import random
import time

from bench.harness import DATABASES, Row, derived, megabytes, ms
from tests.support import events as ev

PART = 10_000_000  # bytes; near the most that an event can carry


def deliver(server, name, size):
    """Returns its SHA-256."""
    chance, digest = random.Random(size), hashlib.sha256()
    for start in range(0, size, PART):
        data = chance.randbytes(min(PART, size - start))
        digest.update(data)
        artifact = {"artifactId": "a", "parts": [{"raw": base64.b64encode(data).decode(), "filename": "video.mp4"}]}
        body = {"taskId": name, "artifact": artifact, "append": start > 0, "lastChunk": start + PART >= size}
        server.send(ev.event("artifactUpdate", body))
    derived(server)
    return digest.hexdigest()


def preview(server, name, digest):
    assert "video.mp4" in server.get(f"/artifact?agent=worker&task={name}&artifact=a").text


def download(server, name, digest):
    received, headers = hashlib.sha256(), {"Authorization": f"Bearer {server.token()}"}
    with server.http.stream(
        "GET", f"/artifact/download?agent=worker&task={name}&artifact=a", headers=headers
    ) as answer:
        for data in answer.iter_bytes():
            received.update(data)
    assert received.hexdigest() == digest


def task_list(server, name, digest):
    assert digest in server.get("/api/v1/tasks").text


READS = {"preview": preview, "download": download, "task list": task_list}


def measure(run):
    for database in DATABASES:
        results = {label: [] for label in READS}
        sizes = run.size(200_000_000), run.size(20_000_000)
        for size in sizes:
            with run.install(database) as server:
                tiny, large = deliver(server, "tiny", 1000), deliver(server, "large", size)
                server.stop()  # Ingest has left a higher peak, and free memory that reads could hide in.
                server.start()
                preview(server, "tiny", tiny), download(server, "tiny", tiny), server.task("worker", "tiny")
                before = megabytes(server)
                for label, read in READS.items():
                    began = time.perf_counter()
                    read(server, "large", large)
                    results[label].append((megabytes(server, peak=True) - before, time.perf_counter() - began))
        for label, both in results.items():
            name = f"An artifact of {sizes[0] / 1e6:g} MB, and one of {sizes[1] / 1e6:g} MB: {label}, {database}"
            result = "; ".join(f"{more:.0f} MB in {ms(seconds)}" for more, seconds in both)
            yield Row(name, "under 20 MB more", result, all(more < 20 for more, _ in both))
