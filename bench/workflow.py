"""The page of a workflow of very many tasks."""

from bench.harness import DATABASES, Row, count, median_seconds, ms, pour
from bench.lineage import register
from tests.support import events as ev


def chain(size):
    """Each task delegates to the next and has a model call. One in fifty still runs."""
    for number in range(size):
        task, at = f"task-{number}", number / 100
        yield ev.task(task, at=at)
        if number:
            yield ev.delegated(f"task-{number - 1}", task, at=at)
        yield ev.call(task, "call", "finished", since=at, at=at + 1, model="gpt-4o", amount=f"0.{number % 97 + 1:03}")
        if number % 50:
            yield ev.status(task, "completed", at=at + 2)


def measure(run):
    """The wide workflow has the same tasks under one more, which halves the time spent on loading them."""
    size = run.size(10_000)
    wide = [ev.task("wide", at=0), *(ev.delegated("wide", f"task-{number}", at=0) for number in range(1, size))]
    firsts = {"wide": "wide", "deep": "task-0"}
    for database in DATABASES:
        with run.install(database) as server:
            register(server)
            pour(server, [*chain(size), *wide, *(ev.cancel_request(task, at=size / 100) for task in firsts.values())])
            assert count(server, "charge") == size
            times = {}
            for shape, task in firsts.items():
                assert server.get(f"/api/v1/workflow?agent=worker&taskId={task}").json()["total"] == size
                times[shape] = median_seconds(server, f"/workflow?agent=worker&task={task}")
            result = ", ".join(f"{shape} {ms(seconds)}" for shape, seconds in times.items())
            yield Row(f"Page of a workflow of {size:,} tasks, {database}", "under 1 s", result, max(times.values()) < 1)
