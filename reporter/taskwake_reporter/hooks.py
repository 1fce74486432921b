"""Patches libraries as the program imports them, and keeps account of what can and cannot be seen."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from types import ModuleType

from .greeting import greeting, installed
from .outbox import Outbox
from .version import VERSION

SIGHTS = {"tasks": "tasks", "cancels": "cancels", "delegations": "delegations", "calls": "model calls"}
MOST_BLIND = 20
NO_CALLS = "Cannot see model calls. Start the agent with taskwake-run."


class Hooks:
    """For example:

    if hooks.find("fasta2a"):
        hooks.sees("tasks", "cancels")
        hooks.when_imported("fasta2a.worker", patch_worker, "fasta2a's tasks", loses=["tasks"])
    """

    def __init__(self, outbox: Outbox) -> None:
        self.found: dict[str, str] = {}
        self.automatic = False
        self._outbox = outbox
        self._sights: set[str] = set()
        self._blind: list[str] = []
        self._started = self._silent = False
        self.greet()

    def find(self, *distributions: str) -> dict[str, str]:
        """The versions of those that are installed, which the start line and the greeting then name."""
        versions = installed(*distributions)
        self.found.update(versions)
        self.greet()
        return versions

    def sees(self, *sights: str) -> None:
        self._sights.update(sights)
        self.greet()

    def blind(self, sentence: str, loses: list[str] | None = None) -> None:
        """Say, once, what cannot be seen and what would fix it. `loses` names what to take out of `sees`."""
        if sentence in self._blind or len(self._blind) >= MOST_BLIND:
            return
        self._blind.append(sentence)
        self._sights.difference_update(loses or ())
        self.greet()
        if self._started:
            say(f"Taskwake: {sentence}")

    @contextlib.contextmanager
    def guarded(self, what: str, loses: list[str] | None = None) -> Iterator[None]:
        """A failure in the block is not raised. It is told as "Cannot see <what>: ..."."""
        try:
            yield
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"[:200].replace("\n", " ")
            self.blind(f"Cannot see {what}: a hook failed ({cause}). Try a newer taskwake-reporter.", loses)

    def when_imported(
        self, module: str, patch: Callable[[ModuleType], object], what: str, loses: list[str] | None = None
    ) -> None:
        """Call `patch(module)`, guarded, once the program has imported it; at once if it already has."""
        import wrapt  # A reporter that patches nothing does without it.

        def hook(imported: ModuleType) -> None:
            with self.guarded(what, loses):
                patch(imported)

        wrapt.register_post_import_hook(hook, module)

    def serving(self) -> None:
        """This process is an agent, and neither a helper nor a supervisor: connect now, not at the first event."""
        with self.guarded("anything"):
            self._outbox.start()

    def greet(self) -> None:
        sights = [sight for sight in SIGHTS if sight in self._sights]
        blind = self._blind if self.automatic else [*self._blind, NO_CALLS]
        said = greeting(self._outbox.agent, self.automatic, self.found, sights, blind)
        # One that only reports spend, as in a side process, must not replace the greeting of the agent's reporter.
        self._outbox.greet(said if self.automatic or (sights and not self._silent) else None)

    def fall_silent(self) -> None:
        """Another reporter greets for this agent."""
        self._silent = True
        self.greet()

    def start_line(self) -> str:
        """All that is known so far. Whatever turns out later gets a line of its own."""
        self._started = True
        found = ", ".join(f"{name} {version}" for name, version in self.found.items()) or "no library that it knows"
        sights = ", ".join(words for sight, words in SIGHTS.items() if sight in self._sights) or "nothing"
        return " ".join([f"Taskwake {VERSION} found {found}. It reports {sights}.", *self._blind])


def say(line: str) -> None:
    """Not by `logging`, which the program has yet to set up."""
    with contextlib.suppress(Exception):  # There may be no stderr.
        sys.stderr.write(line + "\n")
        sys.stderr.flush()
