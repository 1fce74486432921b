"""`taskwake-run COMMAND...`: becomes the command, with `boot/sitecustomize.py` first on Python's path."""

import os
import re
import signal
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from .version import VERSION

USAGE = """usage: taskwake-run COMMAND [ARGUMENT ...]

Runs a Python agent, and reports its tasks, cancels, delegations and model calls to Taskwake.
Set TASKWAKE_URL to the dashboard's address, and TASKWAKE_TOKEN to the agent's token.

  taskwake-run python agent.py
  taskwake-run uvicorn agent:app --workers 4"""

BOOT = str(Path(__file__).absolute().parent / "boot")
REQUIREMENTS = ("platformdirs", "websockets", "wrapt")


def main() -> NoReturn:
    command = sys.argv[1:]
    first = command[0] if command else ""
    if first in ("-h", "--help", "--version"):
        print(f"taskwake-run {VERSION}" if first == "--version" else USAGE)
        sys.exit(0)
    if first == "--":
        del command[0]
    elif first.startswith("-"):
        _fail(f"there is no option {first}\n{USAGE}", 2)
    if not command or not command[0]:
        _fail(f"name the command that starts the agent\n{USAGE}", 2)
    if option := _isolating_option(command):
        _say(f"nothing will be reported, because Python's {option} keeps the reporter from loading")
    try:
        _become(command, _environment())
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        hint = f". Try: taskwake-run python {command[0]}" if command[0].endswith(".py") else ""
        cause = "command not found" if missing else error.strerror
        _fail(f"cannot run {command[0]}: {cause}{hint}", 127 if missing else 126)  # A shell's statuses.


def _environment() -> dict[str, str]:
    environment = dict(os.environ)
    environment.pop("TASKWAKE_RUN_SAID", None)
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [BOOT, environment.get("PYTHONPATH")]))
    # For a command whose Python is another environment, and lacks them.
    origins = [spec.origin for name in REQUIREMENTS if (spec := find_spec(name)) and spec.origin]
    environment["TASKWAKE_RUN_PATH"] = os.pathsep.join({str(Path(file).parents[1]) for file in origins})
    return environment


def _become(command: list[str], environment: dict[str, str]) -> NoReturn:
    if os.name == "nt":  # There, exec would start a new process and return to the shell at once.
        import shutil
        import subprocess

        child = subprocess.Popen([shutil.which(command[0]) or command[0], *command[1:]], env=environment)
        for name in ("SIGINT", "SIGBREAK"):  # The console sends these to the child as well.
            signal.signal(getattr(signal, name), signal.SIG_IGN)
        sys.exit(child.wait())
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the command would inherit that.
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(command[0], command, environment)


def _isolating_option(command: list[str]) -> str | None:
    if Path(command[0]).name.startswith("python"):
        for argument in command[1:]:
            if found := re.match(r"-[bBdiOPqsuv]*([EIS])", argument):
                return f"-{found[1]}"
            if not re.fullmatch(r"-[bBdiOPqsuv]+", argument):
                break
    return None


def _say(text: str) -> None:
    print(f"taskwake-run: {text}", file=sys.stderr, flush=True)


def _fail(text: str, status: int) -> NoReturn:
    _say(text)
    sys.exit(status)
