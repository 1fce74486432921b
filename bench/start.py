"""From starting `serve` on a database that exists to the first page, and its memory when nothing happens."""

import statistics
import time

from bench import load
from bench.harness import Row, megabytes, page_seconds, pour


def measure(run):
    seconds = []
    with run.install() as server:
        pour(server, load.events(1000))
        server.token()
        for _ in range(3):
            server.stop()
            began = time.perf_counter()
            page_seconds(server.start(), "/", shows="worker")
            seconds.append(time.perf_counter() - began)
        time.sleep(5)  # Each background job has had its first turn by then.
        idle, start = megabytes(server), statistics.median(seconds)
    yield Row("Warm start to first page", "under 2 s", f"{start:.2f} s", start < 2)
    yield Row("Idle memory", "under 120 MB", f"{idle:.0f} MB", idle < 120)
