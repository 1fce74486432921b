"""Finds agents by any name that they have had."""

import json
from collections.abc import Collection

from tasks.db.sql import among, many, postgres, select
from tasks.models.agents import Agent
from tasks.rules.names import Names


def load() -> Names:
    rows = select("SELECT CAST(name_history AS TEXT) FROM tasks_agent WHERE name_history IS NOT NULL")
    return Names(history for (text,) in rows if (history := json.loads(text)))


def hold_agents(wanted: Collection[str]) -> tuple[dict[str, Agent], Names]:
    """The agents by the names given, created if they are new. None is renamed or deleted until the transaction ends."""
    # One query, so that a rename cannot come between the two ways to find an agent.
    query = f"SELECT * FROM tasks_agent WHERE name {among()} OR name_history IS NOT NULL"
    known = {a.name: a for a in Agent.objects.raw(query + (" FOR KEY SHARE" if postgres() else ""), [many(wanted)])}
    names = Names(agent.name_history for agent in known.values() if agent.name_history)
    for name in sorted({names.current(name) for name in wanted} - known.keys()):
        known[name], _ = Agent.objects.get_or_create(name=name)
    return {name: known[names.current(name)] for name in wanted}, names
