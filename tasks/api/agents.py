"""Agents: their settings and health. Credentials go in, and never come out."""

from typing import Any, Literal

from django.forms import model_to_dict
from ninja import Field, Router, Schema
from pydantic.alias_generators import to_camel, to_snake

from tasks.agents.diagnosis import test_connection
from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.schemas import Body, Done, Repeatable, time_text
from tasks.models.agents import Agent
from tasks.queries.agents import Health, agent_named, health_of, visible
from tasks.rules.units import SECOND
from tasks.services import agent_lifecycle, agents, credentials

router = Router(auth=Needs("admin"), tags=["Agents"])


class AgentCredentials(Body):
    kind: Literal["bearer", "key", "oauth", "none"]
    secret: str = Field("", max_length=8192, description="The token, key or client secret.")
    header: str = Field("", max_length=8192)
    tokenUrl: str = Field("", max_length=8192)
    clientId: str = Field("", max_length=8192)
    scope: str = Field("", max_length=8192)
    audience: str = Field("", max_length=8192)
    resource: str = Field("", max_length=8192)


class NamedAgent(Body):
    agent: str


class AgentSettings(Schema):
    agent: str
    url: str | None = Field(None, max_length=8192, description="Answers leave out its query, which can hold a key.")
    grpcAddress: str | None = Field(None, max_length=8192)
    watch: bool | None = None
    subscribeLegacy: bool | None = None
    model: str | None = None
    spendTotal: str | None = None
    callerPath: str | None = Field(None, description="A dotted path, in metadata, to who started a task.")
    cancelLimit: int | None = Field(None, description="Seconds.")
    stallLimit: int | None = Field(None, description="Seconds.")
    automaticReferences: bool | None = None
    matchText: bool | None = None


class AgentChanges(AgentSettings, Body):
    """A setting that is left out, or null, keeps its value. An empty text clears it."""

    credentials: AgentCredentials | None = None

    def fields(self) -> dict[str, Any]:
        fields = {to_snake(key): value for key, value in self if key != "agent" and value is not None}
        if self.credentials:
            entered = {to_snake(key): value for key, value in self.credentials}
            fields["credentials"] = credentials.encrypt(credentials.from_fields(**entered))
        return fields


class HeardThrough(Schema):
    source: str
    at: str


class RefusedEvents(Schema):
    cause: str
    count: int
    at: str


class WatchHealth(Schema):
    checkedAt: str | None
    problem: str


class ReporterHealth(Schema):
    at: str
    version: str
    automatic: bool
    found: dict[str, str]
    sees: list[str]
    blind: list[str]


class LastCall(Schema):
    at: str
    problem: str


class AgentHealth(Schema):
    lastEventAt: str | None
    clockBehindSeconds: float | None = Field(description="Includes the time in transit. Negative: it is ahead.")
    sources: list[HeardThrough]
    refusals: list[RefusedEvents]
    watch: WatchHealth | None
    reporter: ReporterHealth | None = Field(description="What it said about itself when it last connected.")
    lastCall: LastCall | None = Field(description="Whether the dashboard's last call to the agent got through.")


class KnownAgent(AgentSettings):
    credentials: str = Field(description="Their kind, in words.")
    formerNames: list[str]
    retired: bool
    health: AgentHealth


class KnownAgents(Schema):
    agents: list[KnownAgent]


class AddedAgent(Done):
    token: str | None = Field(description="Its ingest token, shown only this once. Null on a repeat.")


class ChangedAgent(Done):
    droppedCredentials: bool = Field(description="They were for the old address.")


class ConnectionTest(NamedAgent, Repeatable):
    pass


class ConnectionFinding(Schema):
    topic: str
    works: bool | None = Field(description="Null: a limit, or not tried.")
    text: str
    remedy: str


class ConnectionFindings(Done):
    findings: list[ConnectionFinding] | None = Field(description="Null on a repeat.")


class AgentRename(NamedAgent):
    newName: str


class AgentRemoval(NamedAgent):
    seen: Literal["retire", "delete"] | None = Field(None, description="409 if the other would happen.")


class RemovedAgent(Done):
    retired: bool = Field(description="True: it is kept, with its tasks. False: it had none, and is deleted.")


@router.get("agents", auth=Needs("viewer"), response={200: KnownAgents, **errors()})
def list_agents(request: Request) -> dict[str, Any]:
    known = list(visible(request.principal.agents))
    health = health_of(known)
    return {"agents": [_described(agent, health[agent.pk]) for agent in known]}


@router.get("agents/show", auth=Needs("viewer"), response={200: KnownAgent, **errors(404)})
def get_agent(request: Request, agent: str) -> dict[str, Any]:
    found = agent_named(request.principal.agents, agent)
    return _described(found, health_of([found])[found.pk])


@router.post("agents", response={200: AddedAgent, **errors()})
def add_agent(request: Request, given: AgentChanges) -> dict[str, Any]:
    """400 if there is an agent of this name with other settings."""
    saved = agents.add(request.principal, given.agent, **given.fields())
    return {"repeat": saved.repeat, "token": saved.token}


@router.post("agents/change", response={200: ChangedAgent, **errors(404)})
def change_agent(request: Request, given: AgentChanges) -> dict[str, Any]:
    saved = agents.change(request.principal, given.agent, **given.fields())
    return {"repeat": saved.repeat, "droppedCredentials": saved.dropped_credentials}


@router.post("agents/test", auth=Needs("operator"), response={200: ConnectionFindings, **errors(404)})
def test_agent(request: Request, given: ConnectionTest) -> dict[str, Any]:
    """Try the connection. It changes nothing at the agent. Each new test needs a new `requestId`."""
    if not agents.start_test(request.principal, given.agent, given.requestId):
        return {"repeat": True, "findings": None}
    findings = test_connection(agent_named(request.principal.agents, given.agent))
    return {"repeat": False, "findings": [finding._asdict() for finding in findings]}


@router.post("agents/clear-refusals", auth=Needs("operator"), response={200: Done, **errors(404)})
def clear_refusals(request: Request, given: NamedAgent) -> Done:
    return Done(repeat=not agents.clear_refusals(request.principal, given.agent))


@router.post("agents/rename", auth=Needs("admin", every_agent=True), response={200: Done, **errors(404, 409)})
def rename_agent(request: Request, given: AgentRename) -> Done:
    """Its tasks, edges and tokens are kept, and the old name goes on meaning it. 400 if the new name is taken."""
    return Done(repeat=not agent_lifecycle.rename(request.principal, given.agent, given.newName))


@router.post("agents/remove", response={200: RemovedAgent, **errors(404, 409)})
def remove_agent(request: Request, given: AgentRemoval) -> dict[str, Any]:
    """Its ingest tokens are revoked, and nothing more is sent to it. Adding it again brings it back."""
    return agent_lifecycle.remove(request.principal, given.agent, given.seen)._asdict()


def _described(agent: Agent, health: Health) -> dict[str, Any]:
    return {to_camel(field): getattr(agent, field) for field in agents.SETTINGS} | {
        "agent": agent.name,
        "url": agent.address,
        "formerNames": agent.former_names,
        "retired": agent.retired,
        "credentials": credentials.describe(agent.credentials),
        "health": {
            "lastEventAt": time_text(health.last_at),
            "clockBehindSeconds": None if health.offset is None else health.offset / SECOND,
            "sources": [{"source": heard.source, "at": time_text(heard.at)} for heard in health.sources],
            "refusals": [{"cause": row.cause, "count": row.count, "at": time_text(row.at)} for row in health.refusals],
            "watch": health.watch
            and {"checkedAt": time_text(health.watch.checked_at), "problem": health.watch.problem},
            "reporter": health.greeting and model_to_dict(health.greeting) | {"at": time_text(health.greeting.at)},
            "lastCall": health.contact and {"at": time_text(health.contact.at), "problem": health.contact.problem},
        },
    }
