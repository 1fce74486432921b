"""The commands that go through everything: their peak memory at 1,000,000 events against that at 100,000."""

from concurrent.futures import ThreadPoolExecutor

from bench import history
from bench.harness import Row, count

GROWTH = 1.25  # what counts as constant, for ten times the events
QUIET = 10  # seconds; a command that is done sooner need not show progress


def usages(stored):
    server, warnings = stored.server, count(stored.server, "warning")
    found = {"ingest": stored.imported} | {
        name: history.command(server, name) for name in ("rebuild", "report", "export")
    }
    assert count(server, "warning") == warnings
    assert found["report"].lines == stored.tasks + 2  # The brackets have a line each.
    assert found["export"].lines == stored.events + 2  # So have the header and the agent.
    return found


def measure(run):
    stored = history.stored(run)
    with ThreadPoolExecutor() as threads:
        measured = threads.map(lambda both: [usages(each) for each in both], stored.values())
        for (database, (few, many)), (small, large) in zip(stored.items(), measured, strict=True):
            for name, usage in large.items():
                yield Row(
                    f"`{name}` at {many.events:,} events, {database}",
                    f"at most {GROWTH} times its memory at {few.events:,}, with progress shown",
                    f"{usage.megabytes:.0f} MB against {small[name].megabytes:.0f} MB; "
                    f"{usage.progress} lines of progress in {usage.seconds:.0f} s",
                    usage.megabytes <= GROWTH * small[name].megabytes and (usage.progress > 0 or usage.seconds < QUIET),
                )
