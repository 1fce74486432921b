"""Reports an A2A agent's tasks, cancels, spend and side effects to Taskwake."""

from .effects import EffectInDoubt
from .reporter import Reporter
from .safety import Reason, Safety

__all__ = ["EffectInDoubt", "Reason", "Reporter", "Safety"]
