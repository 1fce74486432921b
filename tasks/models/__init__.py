"""The tables. Times are microseconds since 1970 and money is billionths, as in `tasks.rules.units`."""

from tasks.models import (
    access,
    agents,
    alerts,
    budgets,
    bulk,
    cancels,
    derived,
    effects,
    findings,
    health,
    log,
    outbox,
    passages,
    policies,
    prices,
    workflows,
)

__all__ = [
    "access",
    "agents",
    "alerts",
    "budgets",
    "bulk",
    "cancels",
    "derived",
    "effects",
    "findings",
    "health",
    "log",
    "outbox",
    "passages",
    "policies",
    "prices",
    "workflows",
]
