"""The registered agents, and how well each is heard."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from django.db.models import QuerySet

from tasks.eventlog.names import load as load_names
from tasks.models.agents import Agent
from tasks.models.health import Contact, GreetingRow, Heard, Refusal
from tasks.models.log import TaskRow
from tasks.models.outbox import Attempt, Watch
from tasks.queries.visibility import visible_to
from tasks.rules.access import Scope
from tasks.rules.events import REPORTER
from tasks.rules.lookalikes import did_you_mean, lookalikes
from tasks.rules.refusals import NOT_FOUND, Refused
from tasks.rules.units import Time
from tasks.wire.text import clean


@dataclass
class Health:
    sources: list[Heard] = field(default_factory=list)  # latest first
    refusals: list[Refusal] = field(default_factory=list)  # latest first
    watch: Watch | None = None  # how watching it last went
    greeting: GreetingRow | None = None
    contact: Contact | None = None  # of the last call with the present address and credentials

    @property
    def reporter_at(self) -> Time | None:
        """When a reporter in the agent last connected or sent an event."""
        times = [heard.at for heard in self.sources if heard.source == REPORTER]
        return max([*times, self.greeting.at] if self.greeting else times, default=None)

    @property
    def last_at(self) -> Time | None:
        return self.sources[0].at if self.sources else None

    @property
    def offset(self) -> int | None:
        return next((source.offset for source in self.sources if source.offset is not None), None)

    @property
    def refused(self) -> int:
        return sum(refusal.count for refusal in self.refusals)


def visible(scope: Scope) -> QuerySet[Agent]:
    return visible_to(scope, Agent.objects.order_by("name"))


def names(scope: Scope, limit: int | None = None) -> list[str]:
    return list(visible(scope).values_list("name", flat=True)[:limit])


def named(name: str, scope: Scope = None) -> Agent | None:
    return visible(scope).filter(name=name).first() if clean(name) == name else None


def agent_named(scope: Scope, name: str) -> Agent:
    if agent := named(name, scope):
        return agent
    raise unknown_agent(name)


def as_typed(text: str) -> str:
    """The name that a person means: without stray spaces, unless an agent has exactly these."""
    return text if text == text.strip() or named(text) else text.strip()


def meant(scope: Scope, text: str) -> Agent:
    """The agent whose name, or former name, a person typed. The refusal suggests the nearest."""
    if agent := named(load_names().current(as_typed(text)), scope):
        return agent
    raise Refused(f"{unknown_agent(text)}{did_you_mean(text[:512], names(scope))}", NOT_FOUND)


def alike(scope: Scope) -> dict[str, list[str]]:
    """The agents in use whose names are nearly the same."""
    return lookalikes(visible(scope).filter(retired=False).values_list("name", flat=True))


def owner_named(scope: Scope, name: str) -> Agent:
    """The agent in a task's name, where a name that it had before a rename finds it too."""
    return named(load_names().current(name), scope) or agent_named(scope, name)


def unknown_agent(name: str) -> Refused:
    return Refused(f"No agent is named {name[:512]!r}.", NOT_FOUND)


def has_history(agent: Agent) -> bool:
    """Whether it has tasks, or was sent a message that another task's page shows."""
    return TaskRow.objects.filter(agent=agent).exists() or Attempt.objects.filter(agent=agent).exists()


def health_of(agents: Iterable[Agent]) -> dict[int, Health]:
    """By agent id."""
    by_id = {agent.pk: agent for agent in agents}
    ids = list(by_id)
    found: dict[int, Health] = defaultdict(Health)
    for source in Heard.objects.filter(agent_id__in=ids).order_by("-at", "source"):
        found[source.agent_id].sources.append(source)
    for refusal in Refusal.objects.filter(agent_id__in=ids).order_by("-at", "-count"):
        found[refusal.agent_id].refusals.append(refusal)
    for watch in Watch.objects.filter(agent_id__in=ids, agent__watch=True):
        found[watch.agent_id].watch = watch
    for greeting in GreetingRow.objects.filter(agent_id__in=ids):
        found[greeting.agent_id].greeting = greeting
    for contact in Contact.objects.filter(agent_id__in=ids):
        if contact.connection == by_id[contact.agent_id].connection:
            found[contact.agent_id].contact = contact
    return found
