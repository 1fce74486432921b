"""Twenty-five days of the mixed load at two sizes, imported into each database once in a run."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import cache
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import NamedTuple

import msgspec

from bench import load
from bench.harness import DATABASES, count, process_megabytes
from tests.support.server import Server

SIZES = (10_000, 100_000)  # tasks
_DAYS = 25


class Usage(NamedTuple):
    megabytes: float
    seconds: float
    progress: int  # lines that said how far it was
    lines: int  # of its output


class Stored(NamedTuple):
    server: Server
    tasks: int
    events: int
    imported: Usage


def command(server, *arguments):
    with TemporaryFile() as output, TemporaryFile("w+") as errors:
        began, peak = time.perf_counter(), 0
        with server.popen(*arguments, stdout=output, stderr=errors) as process:
            while process.poll() is None:
                peak = max(peak, process_megabytes(process, peak=True))
                time.sleep(0.1)
        seconds = time.perf_counter() - began
        output.seek(0)
        errors.seek(0)
        said = errors.read()
        assert process.returncode == 0, said
        return Usage(peak, seconds, len(re.findall(r"\d of \d", said)), sum(1 for _ in output))


@cache
def stored(run):
    """For each database, the small installation and the large one."""
    with ThreadPoolExecutor(len(DATABASES)) as threads:
        imports = {database: [] for database in DATABASES}
        for tasks in map(run.size, SIZES):
            path, events = _write(run.folder, tasks)
            for database, each in imports.items():
                each.append(threads.submit(_import, run.install(database), path, tasks, events))
    return {database: [future.result() for future in each] for database, each in imports.items()}


def _write(folder, tasks):
    events = 0
    with NamedTemporaryFile(dir=folder, delete=False) as file:
        for day in range(_DAYS, 0, -1):
            until = datetime.now(UTC) - timedelta(days=day - 1, hours=1)
            some = list(load.events(tasks // _DAYS * load.EVENTS_A_TASK, mixed=True, seed=f"day {day}", until=until))
            file.write(msgspec.json.Encoder().encode_lines(some))
            events += len(some)
    return file.name, events


def _import(server, path, tasks, events):
    server.tokens["worker"] = server.add_agent("worker")
    usage = command(server, "ingest", "--agent", "worker", path)
    server.run("report", "--agent", "nobody")  # It derives whatever is left.
    assert (count(server, "task"), count(server, "event")) == (tasks, events)
    return Stored(server, tasks, events, usage)
