"""Reports an A2A agent's tasks, cancels, spend and side effects to Taskwake."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .automatic import instrument
    from .effects import EffectInDoubt
    from .reporter import Reporter
    from .safety import Reason, Safety

__all__ = ["EffectInDoubt", "Reason", "Reporter", "Safety", "instrument"]

_HOMES = {
    "EffectInDoubt": "effects",
    "Reason": "safety",
    "Reporter": "reporter",
    "Safety": "safety",
    "instrument": "automatic",
}


def __getattr__(name: str) -> Any:
    """Imports on demand: `taskwake-run` needs none of this before it hands over to the agent."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
