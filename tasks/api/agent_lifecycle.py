"""Renaming and removing agents."""

from typing import Any, Literal

from ninja import Field, Router

from tasks.api.agents import NamedAgent
from tasks.api.auth import Needs
from tasks.api.errors import errors
from tasks.api.identity import Request
from tasks.api.repeats import Done
from tasks.services import agent_lifecycle

router = Router(auth=Needs("admin"), tags=["Agents"])


class AgentRename(NamedAgent):
    newName: str


class AgentRemoval(NamedAgent):
    seen: Literal["retire", "delete"] | None = Field(None, description="409 if the other would happen.")


class RemovedAgent(Done):
    retired: bool = Field(description="True: it is kept, with its tasks. False: it had none, and is deleted.")


@router.post("agents/rename", auth=Needs("admin", every_agent=True), response={200: Done, **errors(404, 409)})
def rename_agent(request: Request, given: AgentRename) -> Done:
    """Its tasks, edges and tokens are kept, and the old name goes on meaning it. 400 if the new name is taken."""
    return Done(repeat=not agent_lifecycle.rename(request.principal, given.agent, given.newName))


@router.post("agents/remove", response={200: RemovedAgent, **errors(404, 409)})
def remove_agent(request: Request, given: AgentRemoval) -> dict[str, Any]:
    """Its ingest tokens are revoked, and nothing more is sent to it. Adding it again brings it back."""
    return agent_lifecycle.remove(request.principal, given.agent, given.seen)._asdict()
