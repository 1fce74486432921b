"""Python runs this at start-up in each process under `taskwake-run`, which puts this folder on PYTHONPATH.

The first process starts the reporter at once. Those below it may be a server's workers or an agent's helpers, so they
are left untouched until they import a library that serves agents. Old Pythons must be able to read this file.
"""

# ruff: noqa: PTH100, PTH120 (importing pathlib would slow every helper process)

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

HERE = os.path.dirname(os.path.abspath(__file__))
SERVING = ("a2a", "fasta2a", "uvicorn")
REQUIREMENTS = ("platformdirs", "websockets", "wrapt")


class Lender:
    """Finds a few packages in the launcher's environment, and keeps the rest of it from the agent."""

    def __init__(self, names: "tuple[str, ...]", folders: "list[str]") -> None:
        self._names, self._folders = names, folders

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        return PathFinder.find_spec(name, self._folders) if name in self._names else None


class Tripwire:
    tripped = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if self.tripped or name not in SERVING:
            return None
        self.tripped = True
        start()
        return importlib.util.find_spec(name)  # From the top, where the reporter's import hooks now are.


def start() -> None:
    try:
        if sys.version_info < (3, 10):  # noqa: UP036
            raise RuntimeError("it needs Python 3.10 or later")
        sys.meta_path.append(Lender(REQUIREMENTS, os.environ.get("TASKWAKE_RUN_PATH", "").split(os.pathsep)))
        from taskwake_reporter.automatic import launched

        launched()
    except Exception as error:
        if sys.stderr and os.environ.get("TASKWAKE_RUN_SAID") != "all":
            sys.stderr.write(f"Taskwake reports nothing: it cannot start in {sys.executable}: {error}\n")
        os.environ.setdefault("TASKWAKE_RUN_SAID", "nothing")


def run_the_programs_own() -> None:
    """This file hides any other sitecustomize."""
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != HERE]
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        module = sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, Lender(("taskwake_reporter",), [os.path.dirname(os.path.dirname(HERE))]))
    try:
        run_the_programs_own()
    finally:
        if "TASKWAKE_RUN_SAID" in os.environ and not any(name in sys.modules for name in SERVING):
            sys.meta_path.insert(0, Tripwire())
        else:
            start()
