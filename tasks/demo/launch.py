"""The dashboard's side of the demo: it starts the fleet's process and registers the agents."""

import json
import os
import secrets
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from tasks.demo import AGENTS
from tasks.demo.texts import BOOKINGS
from tasks.queries.access import ingest_tokens
from tasks.queries.agents import named
from tasks.queries.compensations import actions_for
from tasks.rules.access import COMMAND_LINE
from tasks.services import agents, budgets, compensations, credentials
from tasks.services import tokens as token_service

ROOT = Path(__file__).resolve().parents[2]
TOKEN_NAME = "demo fleet"
BUDGET = "Runaway investigations"


class CannotStart(Exception):
    pass


@contextmanager
def fleet(folder: Path, pace: float) -> Iterator[Callable[[str], None]]:
    """Gives a function that sets the agents to work for the dashboard at a URL."""
    if not folder.exists() and (taken := [name for name in AGENTS if named(name)]):
        raise CannotStart(f"The demo would take over your agent {taken[0]!r}. Unset TASKWAKE_DATA_DIR.")
    folder.mkdir(mode=0o700, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / "lock", blocking=False))
        except Timeout:
            raise CannotStart(f"A demo is already running in {folder.parent}.") from None
        process = _spawn()
        try:
            yield partial(_begin, process, folder, pace)
        finally:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=5)  # Closes its input, which ends it.
            process.kill()
            process.wait()


def _spawn() -> "subprocess.Popen[str]":
    # The reporter is on no index, so a wheel carries it in the same place as a checkout.
    paths = [str(ROOT), str(ROOT / "reporter"), os.environ.get("PYTHONPATH", "")]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "tasks.demo"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
        start_new_session=True,  # Ctrl-C is for the dashboard, which then ends the fleet in order.
    )


def _begin(process: "subprocess.Popen[str]", folder: Path, pace: float, dashboard: str) -> None:
    assert process.stdin and process.stdout
    if not (line := process.stdout.readline()):
        raise CannotStart("The demo's agents did not start. The cause is above.")
    bearer = secrets.token_urlsafe(32)
    needs_budget = not named("investigator")  # Only once, so that a visitor can change or remove it.
    tokens = {name: _register(name, url, bearer) for name, url in json.loads(line).items()}
    _name_compensations()
    if needs_budget:
        budgets.save(COMMAND_LINE, BUDGET, {"amount": "2", "agent": "investigator"}, enforce=True)
    # Through the pipe, since other users can read a command line.
    plan = {"dashboard": dashboard, "folder": str(folder), "pace": pace, "bearer": bearer, "tokens": tokens}
    print(json.dumps(plan), file=process.stdin, flush=True)


def _name_compensations() -> None:
    named = actions_for([("booking", kind) for kind, _ in BOOKINGS])
    for kind, _ in BOOKINGS:
        if ("booking", kind) not in named:
            text = "Retract the itinerary mail" if kind == "email" else f"Cancel the {kind} booking"
            compensations.set_action(COMMAND_LINE, kind, "booking", "booking", text)


def _register(name: str, url: str, bearer: str) -> str:
    agents.save(name, url=url, credentials=credentials.encrypt(credentials.Bearer(bearer)))
    for token in ingest_tokens(name):
        if token.name == TOKEN_NAME:
            token_service.revoke_token(token)
    return token_service.create_token(TOKEN_NAME, "ingest", [name])
