"""The fleet's process. It prints its agents' URLs, reads its plan, and runs until its standard input closes.

That pipe closes however the dashboard ends, so the fleet is never left behind.
"""

import asyncio
import json
import logging
import os
import socket
import sys
import threading
from collections.abc import Iterable

from taskwake_reporter import Reporter

from tasks.demo import AGENTS, fleet


def main() -> None:
    logging.basicConfig(level=logging.WARNING, format="demo agents: %(message)s")
    listeners = {name: socket.create_server(("127.0.0.1", 0)) for name in AGENTS}
    print(json.dumps({name: fleet.url_of(listener) for name, listener in listeners.items()}), flush=True)
    if not (line := sys.stdin.readline()):
        return
    plan = json.loads(line)
    reporters = {
        name: Reporter(plan["dashboard"], token, agent=name, spool=True, state_dir=plan["folder"])
        for name, token in plan["tokens"].items()
    }
    threading.Thread(target=_end_with_parent, args=(reporters.values(),), daemon=True).start()
    asyncio.run(fleet.run(listeners, reporters, plan))


def _end_with_parent(reporters: Iterable[Reporter]) -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    logging.disable()  # The dashboard is expected to be gone. The spools keep the last events for the next start.
    for reporter in reporters:
        reporter.close(timeout=0.1)
    os._exit(0)


if __name__ == "__main__":
    main()
