"""How long the lineage page and the task page take to answer for very large graphs. Each should be under 1 s."""

import statistics
import sys
import time

from bench.harness import databases, figure, heading, running_server
from tests.lineage.story import chain, diamonds, fan, tell, url
from tests.support import events as ev

ROUNDS = 5
GRAPHS = {
    "10,000 dependents": (fan("fan", 10_000), url("fan"), "/tasks/worker/fan"),
    "A chain 5,000 deep": (chain("chain", 5000), url("chain", depth="all"), "/tasks/worker/chain"),
    "The end of that chain": ([], url("chain-4999", depth="all"), "/tasks/worker/chain-4999"),
    "30 stacked diamonds": (diamonds("gem", 30), url("gem", depth="all"), "/tasks/worker/gem"),
    "A context of 10,001 tasks": ([], "/lineage?context=fan"),
    "50,000 charges": (
        [*(ev.spend("costly", "0.001", at=n / 500) for n in range(50_000)), ev.cancel_request("costly", at=100)],
        "/tasks/worker/costly",
    ),
}


def seconds(server, address):
    began = time.perf_counter()
    server.get(address).raise_for_status()
    return time.perf_counter() - began


def main():
    for database in sys.argv[1:] or databases():
        heading(f"Lineage and timeline on {database}, {ROUNDS} requests each")
        with running_server(database) as server:
            for name, (events, *addresses) in GRAPHS.items():
                tell(server, {"worker": events})
                server.task("worker", "fan")  # The API waits until the warnings are derived.
                for address in addresses:
                    taken = [1000 * seconds(server, address) for _ in range(ROUNDS)]
                    page = "task page" if address.startswith("/tasks") else "lineage page"
                    figure(f"{name}: {page}", f"median {statistics.median(taken):.0f} ms, slowest {max(taken):.0f} ms")


if __name__ == "__main__":
    main()
