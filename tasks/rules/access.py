"""Who is acting, and what they may do."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from tasks.rules.refusals import FORBIDDEN, Refused

Scope: TypeAlias = frozenset[str] | None  # the agents that someone may see; None is all

# Each role, and the roles whose work it may do.
ROLES = {
    "ingest": {"ingest"},
    "ask": {"ask"},
    "viewer": {"ask", "viewer"},
    "operator": {"ask", "viewer", "operator"},
    "admin": {"ingest", "ask", "viewer", "operator", "admin"},
}


@dataclass(frozen=True, slots=True)
class Principal:
    name: str
    role: str
    agents: Scope = None
    sender: str = ""  # "token:7" or "person:3"
    session: str = ""  # a person's session key
    stamp: str = ""  # changes with a person's password

    def __repr__(self) -> str:
        return f"<{self.role} {self.name!r}>"  # a session key must not reach a log

    def can(self, role: str, every_agent: bool = False) -> bool:
        return role in ROLES[self.role] and (self.agents is None or not every_agent)

    def require(self, role: str, every_agent: bool = False) -> None:
        """`every_agent` is for what affects or reveals all agents: it refuses whoever is limited to some."""
        if not self.can(role):
            raise Refused(f"This needs the role {role}, and yours is {self.role}.", FORBIDDEN)
        if not self.can(role, every_agent):
            raise Refused("This concerns every agent, and your access is limited to some.", FORBIDDEN)

    def covers(self, agent: str) -> bool:
        return self.agents is None or agent in self.agents

    def reaches(self, agents: Iterable[str] | None) -> bool:
        """Whether access to these agents (None: to all) lies within this principal's own."""
        return self.agents is None or (agents is not None and self.agents.issuperset(agents))

    @property
    def is_operator(self) -> bool:
        return self.can("operator")

    @property
    def is_admin(self) -> bool:
        return self.can("admin")

    @property
    def is_full_admin(self) -> bool:
        return self.is_admin and self.agents is None


COMMAND_LINE = Principal("command line", "admin", sender="command")
