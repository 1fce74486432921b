"""Keeps one agent's many incidents of one kind from becoming as many alerts."""

from collections import Counter
from collections.abc import Collection

from tasks.clock import now
from tasks.models.agents import Agent
from tasks.models.alerts import Alert, Kind
from tasks.rules.units import SECOND

FEW = 5  # More incidents than this at once share a digest.
_QUIET = 60 * SECOND


def is_burst(incidents: Collection[object]) -> bool:
    return len(incidents) > FEW


def quiet_agents(kind: Kind) -> list[int]:
    """Those that have just had a digest, or a few alerts. The rest of their burst gathers meanwhile."""
    weights: Counter[int] = Counter()
    for agent, task_id in Alert.objects.filter(kind=kind, at__gt=now() - _QUIET).values_list("agent_id", "a2a_id"):
        weights[agent] += FEW if task_id is None else 1
    return [agent for agent, weight in weights.items() if weight >= FEW]


def digest(agent: Agent, kind: Kind, text: str) -> Alert:
    at, title = now(), f"{kind.label}: {agent.name}"
    return Alert(incident=f"digest {kind.value} {agent.pk} {at}", kind=kind, agent=agent, title=title, text=text, at=at)
