"""The pages of a task that very much rests on."""

from bench.harness import DATABASES, Row, count, median_seconds, ms, pour
from tests.lineage.story import chain, diamonds, url
from tests.support import events as ev
from tests.support.scratch import free_port


def register(server):
    """A cancel is offered only for an agent that has a URL. Nothing is sent to it."""
    server.tokens["worker"] = server.add_agent("worker", "--url", f"http://127.0.0.1:{free_port()}")


def pages(server, measure, addresses):
    times = {name: median_seconds(server, address) for name, address in addresses.items()}
    result = ", ".join(f"{name} {ms(seconds)}" for name, seconds in times.items())
    return Row(measure, "under 1 s", result, max(times.values()) < 1)


def pages_of(task):
    return {
        "task": f"/tasks/worker/{task}",
        "lineage": url(task),
        "confirmation": f"/cancel?agent=worker&task={task}",
    }


def measure(run):
    width, depth = run.size(10_000), run.size(5_000)
    readers = [ev.task(f"reader-{n}", references=["fan"], at=2) for n in range(width)]
    for database in DATABASES:
        with run.install(database) as server:
            register(server)
            pour(server, [ev.task("fan", at=0), ev.chunk("fan", "a", at=1), *readers])
            assert count(server, "edge WHERE target_id IS NOT NULL") == width
            yield pages(server, f"Pages of a task with {width:,} dependents, {database}", pages_of("fan"))
            pour(server, chain("chain", depth) + diamonds("gem", 30))
            shapes = {"chain": url("chain", depth="all"), "diamonds": url("gem", depth="all")}
            yield pages(server, f"Lineage of a chain {depth:,} deep and of 30 stacked diamonds, {database}", shapes)
