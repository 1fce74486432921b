"""The page of a workflow of very many tasks."""

from bench.harness import DATABASES, Row, count, median_seconds, ms, pour
from bench.lineage import register
from tests.support import events as ev


def workflow(name, size, parent_of):
    """Each task has a charge and a model call. One in fifty still runs."""
    for number in range(size):
        task, at = f"{name}-{number}", number / 100
        yield ev.task(task, at=at)
        if number:
            yield ev.delegated(f"{name}-{parent_of(number)}", task, at=at)
        yield ev.call(task, "call", "finished", since=at, at=at + 1, model="gpt-4o", amount=f"0.{number % 97 + 1:03}")
        if number % 50:
            yield ev.status(task, "completed", at=at + 2)


def measure(run):
    size = run.size(10_000)
    shapes = {"wide": lambda number: 0, "deep": lambda number: number - 1}
    for database in DATABASES:
        with run.install(database) as server:
            register(server)
            times = {}
            for name, parent_of in shapes.items():
                pour(server, [*workflow(name, size, parent_of), ev.cancel_request(f"{name}-0", at=size / 100)])
                assert server.get(f"/api/v1/workflow?agent=worker&taskId={name}-0").json()["total"] == size
                times[name] = median_seconds(server, f"/workflow?agent=worker&task={name}-0")
            assert count(server, "charge") == 2 * size
            result = ", ".join(f"{name} {ms(seconds)}" for name, seconds in times.items())
            yield Row(f"Page of a workflow of {size:,} tasks, {database}", "under 1 s", result, max(times.values()) < 1)
