"""One very long task: does the time to take it in grow no faster than the task?"""

import hashlib

from bench import load
from bench.harness import DATABASES, Row, pour
from tests.support import events as ev

LATE_BY = 250  # chunks, so that a late one is always in a later batch than its place


def seconds(server, name, length, late):
    texts = [f"{number:08} " + "word " * 20 for number in range(length)]
    order = sorted(range(length), key=lambda n: n + LATE_BY if late and n % 100 == 50 else n)
    chunks = (ev.chunk(name, "a", texts[n], append=n > 0, at=1 + n / 1000, id=f"{name}-{n}") for n in order)
    _, taken = pour(
        server, [ev.task(name, at=0), *chunks], deriving=False
    )  # Matching rests on a text that still grows.
    [artifact] = server.task("worker", name)["artifacts"]
    assert artifact["sha256"] == hashlib.sha256("".join(texts).encode()).hexdigest()
    return taken


def measure(run):
    lengths = run.size(5_000), run.size(50_000)
    for database in DATABASES:
        with run.install(database) as server:
            pour(server, load.events(1000))
            for label, late in {"in order": False, "one in a hundred late": True}.items():
                short, long = (seconds(server, f"{label} {length}", length, late) for length in lengths)
                name = f"A task of {lengths[1]:,} chunks against {lengths[0]:,}, {label}, {database}"
                result = f"{long / short:.1f}: {long:.2f} s against {short:.2f} s"
                yield Row(name, "at most 12 times the time", result, long <= 12 * short)
