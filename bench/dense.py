"""A chat in which each turn references all before it, so that its links grow as the square of its turns."""

from bench.harness import DATABASES, Row, count, ms, page_seconds, pour
from tests.lineage.story import url
from tests.support import events as ev

AT_ONCE = 50  # turns, which keeps a batch within the limits


def turn(number):
    name, at = f"turn-{number}", number * 10
    return [
        ev.task(name, references=[f"turn-{n}" for n in range(number)], context="chat", at=at),
        ev.chunk(name, "answer", at=at + 1),
    ]


def measure(run):
    for database in DATABASES:
        with run.install(database) as server:
            poured = 0
            for turns in (run.size(1_000) // 10, run.size(1_000)):
                for start in range(poured, turns, AT_ONCE):
                    pour(server, [event for n in range(start, min(start + AT_ONCE, turns)) for event in turn(n)])
                # Stopped last, so that building the chat does not derive its warnings again at each turn.
                stopped = poured + 1
                pour(server, [ev.status(f"turn-{stopped}", "canceled", at=turns * 10)])
                poured = turns
                assert count(server, "edge WHERE target_id IS NOT NULL") == turns * (turns - 1) // 2
                assert count(server, "warning") >= turns - 2
                pages = {
                    "first turn": (url("turn-0"), f"{turns - 1:,} downstream"),
                    "last turn": (url(f"turn-{turns - 1}"), f"{turns - 1:,} upstream"),
                    "context": ("/lineage?context=chat", f"{turns:,} tasks in it"),
                }
                times = {name: sorted(page_seconds(server, *page) for _ in range(3))[1] for name, page in pages.items()}
                name = f"Lineage of {turns:,} turns, each referencing all before, {database}"
                result = ", ".join(f"{page} {ms(seconds)}" for page, seconds in times.items())
                yield Row(name, "under 2 s", result, max(times.values()) < 2)
