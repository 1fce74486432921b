"""Pages at 100,000 tasks against the same pages at 10,000."""

import json
import statistics

from bench import history
from bench.harness import Row, ms, page_seconds
from tests.faults.books import query

ROUNDS = 15
_COUNT_QUERIES = """
import json, sys
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

def queries(address):
    client.get(address)
    with CaptureQueriesContext(connection) as made:
        assert client.get(address).status_code == 200
    return len(made)

token, addresses = json.load(sys.stdin)
client = Client(headers={"Authorization": f"Bearer {token}", "Host": "127.0.0.1"})
print([queries(address) for address in addresses])
"""


def pages(server):
    """Each page's address, and something that it must show. The task is one with a full page."""
    [(task, text)] = query(
        server,
        """SELECT a2a_id, text FROM task JOIN message ON message.task_id = task.id
           ORDER BY state = 'canceled' DESC, task.id IN (SELECT source_id FROM warning) DESC,
               task.id IN (SELECT task_id FROM warning WHERE depth = 1) DESC, task.id LIMIT 1""",
    )
    return {
        "Overview": ("/", "worker"),
        "Task page": (f"/tasks/worker/{task}", text),
        "Search for one task": (f"/tasks?q={text.split()[-1]}", task),
        "Search that finds one task in twelve": ("/tasks?q=translate", "Translate the contract"),
        "Review queue": ("/review", "worker"),
        "Spend page": ("/spend", "worker"),
    }


def query_counts(server, pages):
    asked = json.dumps([server.token(), [address for address, _ in pages.values()]])
    return dict(
        zip(pages, json.loads(server.run("shell", "-v0", "-c", _COUNT_QUERIES, input=asked).stdout), strict=True)
    )


def measure(run):
    for database, (small, large) in history.stored(run).items():
        with small.server, large.server:
            sides = {each.server: pages(each.server) for each in (small, large)}
            before, after = (query_counts(server, its) for server, its in sides.items())
            for name in before:
                # In turns, so that whatever else the machine does falls on both.
                turns = [[page_seconds(server, *its[name]) for server, its in sides.items()] for _ in range(ROUNDS)]
                few, many = map(statistics.median, zip(*turns, strict=True))
                yield Row(
                    f"{name} at {large.tasks:,} tasks, {database}",
                    f"at most 2 times its time at {small.tasks:,}, and no more queries",
                    f"{many / few:.1f}: {ms(many)} against {ms(few)}; {after[name]} queries against {before[name]}",
                    many <= 2 * few and after[name] <= before[name],
                )
