"""What has been heard from an agent and what is missing, each with its fix. Only what was observed is ticked."""

from collections.abc import Sequence
from typing import NamedTuple

from dashboard.wording import Label
from tasks.agents.discovery import CANNOT_LIST
from tasks.models.agents import Agent
from tasks.queries.agents import Health
from tasks.queries.observed import Observed
from tasks.rules.units import Time

HEARD = Label("Heard", "good", "completed")
WORKS = Label("Works", "good", "completed")
PARTLY = Label("In part", "warn", "warning")
MISSING = Label("Missing", "warn", "warning")
WAITING = Label("Waiting", "neutral", "waiting")
NONE_YET = Label("None yet", "neutral", "info")  # The agent may simply never do it.
NOT_SEEN = Label("Not seen", "neutral", "unknown")
NOT_KNOWN = Label("Not known", "neutral", "unknown")

_LAUNCH = "Start the agent with taskwake-run."


class Step(NamedTuple):
    status: Label
    text: str
    fix: str = ""
    link: str = ""  # the name of the page where the fix is made
    at: Time | None = None
    blind: Sequence[str] = ()  # in the reporter's own words


class WatchTrouble(NamedTuple):
    label: Label
    problem: str
    cost: str

    @property
    def needs_a_look(self) -> bool:
        return self.label.tone != "neutral"


def checklist(agent: Agent, health: Health, seen: Observed) -> dict[str, Step]:
    return {
        "Reporter": _reporter(health, seen),
        "Tasks": _tasks(health, seen),
        "Model calls": _calls(health, seen),
        "Usage and prices": _usage(seen),
        "Cancel requests": _cancels(health, seen),
        "Delegations": _delegations(health, seen),
        "Sending a cancel": _reach(agent, health),
    }


def watch_trouble(health: Health) -> WatchTrouble | None:
    """With a reporter in the agent, watching is only a second source."""
    if not health.watch or not (problem := health.watch.problem):
        return None
    if health.reporter_at is None:
        return WatchTrouble(Label("Watch failing", "bad", "warning"), problem, "")
    problem = problem.removesuffix(CANNOT_LIST).strip()
    if health.contact and health.contact.problem:
        cost = "Its reporter's events do not depend on this, but a cancel cannot be sent from here."
        return WatchTrouble(Label("Cannot be called", "warn", "warning"), problem, cost)
    cost = "Its reporter sends its tasks, so only those that run without the reporter can be missed."
    return WatchTrouble(Label("Tasks not listed", "neutral", "info"), problem, cost)


def _reporter(health: Health, seen: Observed) -> Step:
    if said := health.greeting:
        found = ", ".join(f"{name} {version}".strip() for name, version in said.found.items())
        how = "set up automatically" if said.automatic else "set up in the agent's code"
        text = f"Version {said.version or 'unknown'}, {how}." + f" It found {found}." * bool(found)
        return Step(PARTLY if said.blind else HEARD, text, at=said.at, blind=said.blind)
    if health.reporter_at is not None:
        return Step(HEARD, "Events have come from a reporter that does not say what it sees.", at=health.reporter_at)
    if seen.tasks:
        return Step(
            NOT_SEEN,
            "None has connected. Its tasks arrive in another way.",
            "To see more, start it with taskwake-run.",
            "agent-setup",
        )
    fix = f"{_LAUNCH} If it is running, look in its log for a wrong address or token."
    return Step(WAITING, "None has connected.", fix, "agent-setup")


def _tasks(health: Health, seen: Observed) -> Step:
    if seen.tasks:
        return Step(HEARD, "Tasks have arrived.", at=seen.latest_at)
    if _sees(health, "tasks") is False:
        return Step(MISSING, "The reporter does not see this agent's tasks.", "See what it says above.")
    return Step(WAITING, "No task has arrived.", "Send the agent a message." if health.reporter_at else "")


def _calls(health: Health, seen: Observed) -> Step:
    if seen.calls:
        return Step(HEARD, f"On {_share(seen.calls, seen)}.")
    if seen.calls_seen or _sees(health, "calls"):
        return Step(NONE_YET, "The reporter is listening for them.")
    return _unseen(health, seen, "Nothing reports them, so a call that a cancel aborts would not be counted.")


def _usage(seen: Observed) -> Step:
    if seen.unpriced:
        text = f"Tokens have no price on {_share(seen.unpriced, seen)}, so those totals are too low."
        return Step(PARTLY, text, "Set a price for the model.", "prices")
    if seen.priced:
        return Step(HEARD, f"Spend is reported on {_share(seen.priced, seen)}.")
    if seen.calls:
        fix = "Usage comes when a call finishes. On an OpenAI chat stream, ask for it with include_usage."
        return Step(WAITING, "No model call has reported its usage, so there are only estimates.", fix)
    return Step(NONE_YET, "No tokens or amounts have been reported.")


def _cancels(health: Health, seen: Observed) -> Step:
    sees = _sees(health, "cancels")
    if seen.unasked and not sees:
        text = f"No request is known for the cancel of {_share(seen.unasked, seen)}, so its cost is not known."
        return Step(PARTLY if seen.requests else MISSING, text, *_fix(health))
    if seen.requests:
        others = "" if sees or health.reporter_at else " Without a reporter, other clients' requests are not seen."
        return Step(HEARD, f"On {_share(seen.requests, seen)}.{others}")
    if sees:
        return Step(NONE_YET, "The reporter is listening for them, from any client.")
    return _unseen(health, seen, "Only a reporter sees the requests of other clients.")


def _delegations(health: Health, seen: Observed) -> Step:
    if seen.delegations:
        return Step(HEARD, f"On {_share(seen.delegations, seen)}.")
    if _sees(health, "delegations"):
        return Step(NONE_YET, "The reporter is listening for calls to other agents.")
    return Step(NONE_YET, "If it calls other agents, a reporter or its traces can tell of that.")


def _reach(agent: Agent, health: Health) -> Step:
    if not agent.url:
        return Step(MISSING, "It has no URL, so its tasks cannot be canceled from here.", "Give its URL.", "agent-edit")
    if not (contact := health.contact):
        fix = "It is tried when a reporter connects, and by “Test connection” on the agent's page."
        return Step(NOT_KNOWN, f"No call to {agent.address} has been answered yet.", fix)
    if contact.problem:
        return Step(Label("Fails", "bad", "failed"), contact.problem, link="agent-edit", at=contact.at)
    return Step(WORKS, f"It answered at {agent.address}, where a cancel would go.", at=contact.at)


def _sees(health: Health, what: str) -> bool | None:
    """None: no reporter has said."""
    return what in health.greeting.sees if health.greeting else None


def _unseen(health: Health, seen: Observed, text: str) -> Step:
    if health.greeting or (seen.tasks and health.reporter_at is None):
        return Step(NOT_SEEN, text, *_fix(health))
    return Step(NONE_YET, "None has been reported.")


def _fix(health: Health) -> tuple[str, str]:
    if health.greeting and health.greeting.automatic:
        return "See what the reporter says above." if health.greeting.blind else "", ""
    return _LAUNCH, "agent-setup"


def _share(count: int, seen: Observed) -> str:
    return "its only task" if seen.tasks == 1 else f"{count} of its latest {seen.tasks} tasks"
