"""Whether removing an agent would retire it or delete it."""

from tasks.models.agents import Agent
from tasks.models.log import TaskRow
from tasks.models.outbox import Attempt


def has_history(agent: Agent) -> bool:
    """It has tasks, or it was sent a message that another task's page shows."""
    return TaskRow.objects.filter(agent=agent).exists() or Attempt.objects.filter(agent=agent).exists()
