"""Renaming and removing agents."""

from typing import Any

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


class RemovedAgent(Done):
    retired: bool = Field(description="True: it is kept, with its tasks. False: it had none, and is deleted.")


@router.post("agents/rename", auth=Needs("admin", every_agent=True), response={200: Done, **errors(404, 409)})
def rename_agent(request: Request, given: AgentRename) -> Done:
    """Its tasks, edges and tokens are kept, and the old name goes on meaning it. 400 if the new name is taken."""
    return Done(repeat=not agent_lifecycle.rename(request.principal, given.agent, given.newName))


@router.post("agents/remove", response={200: RemovedAgent, **errors(404, 409)})
def remove_agent(request: Request, given: NamedAgent) -> dict[str, Any]:
    """Its ingest tokens are revoked, and nothing more is sent to it. Adding it again brings it back."""
    return agent_lifecycle.remove(request.principal, given.agent)._asdict()
