"""What the benchmarks share: real servers, and ways to feed, time and weigh them."""

import json
import os
import platform
import re
import sqlite3
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from bench.load import IN_FLIGHT, batched
from tests.faults.books import query
from tests.support.server import Server
from tests.support.services import Postgres
from tests.support.waiting import wait_for

SQLITE, POSTGRESQL = "SQLite", "PostgreSQL"
DATABASES = (SQLITE, POSTGRESQL) if Postgres.binary() else (SQLITE,)


class Row(NamedTuple):
    measure: str
    target: str
    result: str
    met: bool | None  # None: a tool that it needs is missing


class Run(ExitStack):
    """One run's sizes and scratch space."""

    def __init__(self, quick=False):
        super().__init__()
        self.quick = quick
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="taskwake-bench-")))

    def size(self, full):
        return max(full // 20, 1) if self.quick else full

    @cached_property
    def postgres(self):
        return self.enter_context(Postgres(durable=True))

    def install(self, database=SQLITE, *arguments, **env):
        """Empty, and not started. Each commit is synced, as in real use."""
        if database == POSTGRESQL:
            env["TASKWAKE_DATABASE_URL"] = self.postgres.new_url()
        return Server(tempfile.mkdtemp(dir=self.folder), *arguments, **env)


def hardware():
    info = Path("/proc/cpuinfo")
    model = info.exists() and re.search(r"model name\s*: (.+)", info.read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    software = [platform.system(), f"Python {platform.python_version()}", f"SQLite {sqlite3.sqlite_version}"]
    if POSTGRESQL in DATABASES:
        software.append("PostgreSQL " + subprocess.check_output([Postgres.binary(), "-V"], text=True).split()[2])
    return (
        f"{os.cpu_count()} cores ({model[1] if model else platform.machine()}) and {memory:.0f} GB, shared by the "
        f"server, the database and the load. {', '.join(software)}. Load at the start: {os.getloadavg()[0]:.1f}."
    )


def agent_token(server):
    if "worker" not in server.tokens:
        server.tokens["worker"] = server.add_agent("worker")
    return server.tokens["worker"]


def pour(server, events, deriving=True):
    """Returns the number of events stored, and the seconds until their quotes, warnings and checks were derived."""
    batches, before, accepted = list(batched(events)), count(server, "event"), 0
    with server.socket(agent_token(server), compression=None) as socket:
        began = time.perf_counter()
        for number in range(len(batches) + IN_FLIGHT):
            if number >= IN_FLIGHT:
                answer = json.loads(socket.recv(120))
                assert not answer["rejected"] and not answer["duplicates"], answer
                accepted += answer["accepted"]
            if number < len(batches):
                socket.send(batches[number])
        if deriving:
            derived(server)
        seconds = time.perf_counter() - began
    assert count(server, "event") - before == accepted
    return accepted, seconds


def derived(server):
    def done():
        if "Traceback" in server.log:
            raise RuntimeError(f"The server has failed:\n{server.log[:5000]}")
        return not query(server, "SELECT 1 FROM change UNION ALL SELECT 1 FROM text_change LIMIT 1")

    wait_for(done, "quotes, warnings and checks", timeout=300)


def count(server, rows):
    return query(server, f"SELECT COUNT(*) FROM {rows}")[0][0]


def page_seconds(server, address, shows=""):
    began = time.perf_counter()
    page = server.get(address)
    seconds = time.perf_counter() - began
    assert page.status_code == 200, f"{address} answered {page.status_code}:\n{server.log[-3000:]}"
    assert shows in page.text, f"{address} does not show {shows!r}"
    return seconds


def median_seconds(server, address, rounds=3):
    return statistics.median(page_seconds(server, address) for _ in range(rounds))


def megabytes(server, peak=False):
    return process_megabytes(server.process, peak)


def process_megabytes(process, peak=False):
    """Resident memory, and 0 once it has ended. Where there is no /proc, `peak` is the present figure too."""
    status = Path(f"/proc/{process.pid}/status")
    if status.exists():
        found = re.search(rf"{'VmHWM' if peak else 'VmRSS'}:\s+(\d+)", status.read_text())
        return int(found[1]) / 1024 if found else 0
    return int(subprocess.run(["ps", "-o", "rss=", "-p", str(process.pid)], capture_output=True).stdout or 0) / 1024


def cpu_seconds(server):
    """Processor time so far, where there is a /proc to say."""
    stat = Path(f"/proc/{server.process.pid}/stat")
    ticks = stat.read_text().rpartition(")")[2].split()[11:13] if stat.exists() else ["nan"]
    return sum(map(float, ticks)) / os.sysconf("SC_CLK_TCK")


def live_socket(server, view, **params):
    """The arguments with which to connect as an open page does."""
    address = f"ws://127.0.0.1:{server.port}/ws/live?{urlencode({'view': view, 'params': urlencode(params)})}"
    headers = {"Authorization": f"Bearer {server.token()}"}
    return {"uri": address, "additional_headers": headers, "proxy": None, "open_timeout": 120}


def p95(seconds):
    return statistics.quantiles(seconds, n=20, method="inclusive")[-1]


def ms(seconds):
    return f"{seconds * 1000:,.0f} ms"
