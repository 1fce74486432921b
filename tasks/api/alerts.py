"""Alerts, their destinations, and the limits. A destination's URL goes in, and never comes out."""

from decimal import Decimal
from typing import Annotated, Any

from ninja import Field, Router, Schema, Status

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request, base_url
from tasks.api.reading import next_url, only_parameters
from tasks.api.schemas import Body, ById, Done, PageSize, Repeatable
from tasks.models.alerts import Kind
from tasks.queries import alerts
from tasks.rules.units import money_text, to_money
from tasks.services import alert_settings

router = Router(auth=Needs("admin", every_agent=True), tags=["Alerts"])
viewer = Needs("viewer")

Amount = Annotated[Decimal, Field(ge=0, le=alert_settings.MOST_AMOUNT, decimal_places=9)]


class RaisedAlert(Schema):
    time: str
    kind: str
    agent: str | None
    taskId: str | None
    title: str
    text: str
    sentTo: list[str]
    notSentTo: list[str]


class AlertPage(Schema):
    alerts: list[RaisedAlert]
    next: str | None


class NewDestination(Body):
    name: str
    url: str
    webhook: bool = Field(False, description="True: a signed webhook. False: `url` is an Apprise URL.")
    kinds: list[str] = Kind.values


class AddedDestination(Done):
    id: int
    signingKey: str | None = Field(description="A webhook's, shown only this once. Null on a repeat.")


class KnownDestination(Schema):
    id: int
    name: str
    webhook: bool
    kinds: list[str]


class KnownDestinations(Schema):
    destinations: list[KnownDestination]


class TestAlert(ById, Repeatable):
    pass


class NewLimit(Body):
    agent: str | None = Field(description="Null is all agents. An agent's own figure replaces the one for all.")
    currency: str = "USD"
    spend: Amount | None = Field(None, description="Of one task.")
    burn: Amount | None = Field(None, description="Of one task in a minute.")
    silence: int | None = Field(None, description="Seconds.")


class KnownLimit(Schema):
    agent: str | None
    currency: str
    spend: str | None
    burn: str | None
    silence: int | None


class KnownLimits(Schema):
    limits: list[KnownLimit]


@router.get("alerts", auth=viewer, response={200: AlertPage, **errors()})
def list_alerts(
    request: Request, agent: str = "", kind: str = "", cursor: str = "", limit: PageSize = 100
) -> dict[str, Any]:
    """Newest first."""
    only_parameters(request, [*alerts.AlertFilters.base_fields, "cursor", "limit"])
    raised, older = alerts.AlertFilters(agent=agent, kind=kind).page(request.principal.agents, cursor, limit)
    return {"alerts": [alerts.summary(alert) for alert in raised], "next": next_url(request, older)}


@router.get("alert-destinations", auth=viewer, response={200: KnownDestinations, **errors()})
def list_destinations(request: Request) -> dict[str, Any]:
    return {"destinations": alerts.destinations()}


@router.post("alert-destinations", response={200: AddedDestination, **errors()})
def add_destination(request: Request, given: NewDestination) -> AddedDestination:
    added, key = alert_settings.add_destination(
        request.principal, given.name, given.webhook, given.url, given.kinds, base_url(request)
    )
    return AddedDestination(repeat=key is None, id=added.pk, signingKey=key or None)


@router.post("alert-destinations/remove", response={200: Done, **errors()})
def remove_destination(request: Request, given: ById) -> Done:
    """`repeat` is true whenever there is no such destination."""
    return Done(repeat=not alert_settings.remove_destination(request.principal, given.id))


@router.post("alert-destinations/test", response={202: Done, **errors(404)})
def test_destination(request: Request, given: TestAlert) -> Status[Done]:
    """Queue a test alert. The list of alerts shows whether it was sent. Each new test needs a new `requestId`."""
    return Status(202, Done(repeat=not alert_settings.send_test(request.principal, given.id, given.requestId)))


@router.get("limits", auth=viewer, response={200: KnownLimits, **errors()})
def list_limits(request: Request) -> dict[str, Any]:
    return {
        "limits": [
            {"agent": limit.agent and limit.agent.name, "currency": limit.currency, "silence": limit.silence}
            | {
                name: None if (amount := getattr(limit, name)) is None else money_text(amount)
                for name in ("spend", "burn")
            }
            for limit in alerts.limits(request.principal.agents)
        ]
    }


@router.post("limits", response={200: Done, **errors(404)})
def set_limit(request: Request, given: NewLimit) -> Done:
    """Replaces all three figures. For one that is left out, an agent has that of all agents."""
    spend, burn = (None if amount is None else to_money(amount) for amount in (given.spend, given.burn))
    changed = alert_settings.set_limit(request.principal, given.agent, given.currency, spend, burn, given.silence)
    return Done(repeat=not changed)
