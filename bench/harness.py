"""What the benchmarks share: a real server, its memory, and a way to print figures."""

import os
import platform
import re
import statistics
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.server import Server
from tests.support.services import Postgres


@contextmanager
def running_server(database="sqlite", *arguments, **env):
    """On an empty database that syncs each commit, as a real one does."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="taskwake-bench-"))
        if database == "postgresql":
            env["TASKWAKE_DATABASE_URL"] = stack.enter_context(Postgres(durable=True)).new_url()
        yield stack.enter_context(Server(folder, *arguments, **env))


def databases():
    return ["sqlite", "postgresql"] if Postgres.binary() else ["sqlite"]


def megabytes(server, peak=False):
    """Resident memory. Where there is no /proc, `peak` is the present figure too."""
    status = Path(f"/proc/{server.process.pid}/status")
    if status.exists():
        return int(re.search(rf"{'VmHWM' if peak else 'VmRSS'}:\s+(\d+)", status.read_text())[1]) / 1024
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.process.pid)])) / 1024


def heading(title):
    machine = f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
    print(f"\n{title} ({machine}, load {os.getloadavg()[0]:.1f})", flush=True)


def figure(name, value):
    print(f"  {name:<52}{value}", flush=True)


def spread(seconds):
    p95 = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    return f"median {statistics.median(seconds) * 1000:.0f} ms, 95% within {p95 * 1000:.0f} ms"
