"""Alerts: those that were raised, where they go, and the limits."""

import json
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from dashboard.access import Request, base_url, requires
from dashboard.forms import DestinationForm, LimitForm
from dashboard.live import LiveView
from dashboard.once import shows_secret
from dashboard.responses import end_dialog_at, errors_on, form_dialog, form_page, form_view, posted, whole_number
from dashboard.views import downloads
from tasks.alerts.sending import path_of
from tasks.models.alerts import Destination, Kind, Limit
from tasks.queries import alerts, paging
from tasks.rules.access import Principal
from tasks.rules.units import money_text, to_money
from tasks.services import alert_settings

PAGE = 50
administer = requires("admin", every_agent=True)


def _load(params: QueryDict, principal: Principal) -> dict[str, Any]:
    filters = alerts.AlertFilters(params)
    raised, older = filters.page(principal.agents, params.get("before"), PAGE)
    return {
        "alerts": [(alert, path_of(alert)) for alert in raised],
        "older": older and urlencode(filters.given() | {"before": older}),
        "filtered": filters.given(),
        "destinations": [(to, [Kind(kind).label for kind in to.kinds]) for to in alerts.destinations()],
        "limits": _limit_rows(alerts.limits(principal.agents)),
        "watch": set(),
    }


def _limit_rows(limits: list[Limit]) -> list[dict[str, Any]]:
    """For each figure, the limits that it comes from."""
    by_agent = {limit.agent_id: limit for limit in limits}
    return [
        {"own": limit}
        | {name: alerts.in_force(by_agent, limit.agent_id, name) for name in ("spend", "burn", "silence")}
        for limit in limits
    ]


LIVE = LiveView("alerts", _load, ["alerts/raised.html", "alerts/settings.html"])


@administer
@form_view
@shows_secret
def add_destination(request: Request) -> HttpResponseBase:
    form = DestinationForm(posted(request))
    if form.is_valid():
        given = form.cleaned_data
        webhook = given["way"] == "webhook"
        with errors_on(form):
            _, key = alert_settings.add_destination(
                request.principal, given["name"], webhook, given["url"], given["kinds"], base_url(request)
            )
            if key:
                return render(request, "alerts/key.html", {"key": key})
            if key is not None:
                return end_dialog_at(request, reverse("alerts"))
            form.add_error(None, "A destination has that name already.")
    context = {"title": "Add a destination", "action": "Add destination", "url": reverse("alerts")}
    return form_page(request, "alerts/destination.html", form, **context)


def _destination(request: Request) -> Destination:
    return alerts.destination(whole_number(request.GET, "id") or 0)


@administer
@form_view
def remove_destination(request: Request) -> HttpResponse:
    destination = _destination(request)
    if request.method == "POST":
        alert_settings.remove_destination(request.principal, destination.pk)
        return end_dialog_at(request, reverse("alerts"))
    text = "It gets no more alerts, and those still waiting for it are not sent. The record of what it was sent stays."
    return form_dialog(request, None, f"Remove {destination.name}?", "Remove", reverse("alerts"), text)


@administer
@require_POST
def send_test(request: Request) -> HttpResponse:
    alert_settings.send_test(request.principal, _destination(request).pk)
    return end_dialog_at(request, reverse("alerts"))


@administer
@form_view
def set_limit(request: Request) -> HttpResponse:
    known = {limit.agent.name if limit.agent else "": _as_entered(limit) for limit in alerts.limits(None)}
    agent, currency = request.GET.get("agent", ""), known.get("", {}).get("currency", "USD")
    form = LimitForm(posted(request), initial={"agent": agent, "currency": currency, **known.get(agent, {})})
    form.fields["agent"].widget.attrs["data-limits"] = json.dumps(list(known.items()))
    if form.is_valid():
        given = form.cleaned_data
        given |= {name: to_money(given[name]) for name in ("spend", "burn") if given[name] is not None}
        # Only what was edited, so that nothing is wiped that the form did not show.
        changes = {name: given[name] for name in form.changed_data if name != "agent"}
        with errors_on(form):
            alert_settings.change_limit(request.principal, given["agent"] or None, given["currency"], changes)
            return end_dialog_at(request, reverse("alerts"))
    return form_page(
        request, "alerts/limit.html", form, title="Set limits", action="Save limits", url=reverse("alerts")
    )


def _as_entered(limit: Limit) -> dict[str, Any]:
    amounts = {name: money_text(amount) for name in ("spend", "burn") if (amount := getattr(limit, name)) is not None}
    return {"currency": limit.currency, "silence": limit.silence, **amounts}


def _rows(params: QueryDict, principal: Principal) -> downloads.Rows:
    filters = alerts.AlertFilters(params)
    pages = paging.every(lambda cursor: filters.page(principal.agents, cursor, 500))
    return (list(alerts.summary(alert).values()) for raised in pages for alert in raised)


urlpatterns = [
    path("alerts", LIVE.as_view("alerts/page.html"), name="alerts"),
    path("alerts/destinations/new", add_destination, name="alerts-add"),
    path("alerts/destinations/remove", remove_destination, name="alerts-remove"),
    path("alerts/destinations/test", send_test, name="alerts-test"),
    path("alerts/limits", set_limit, name="alerts-limit"),
    *downloads.routes("alerts", ("time", "kind", "agent", "taskId", "title", "text", "sentTo", "notSentTo"), _rows),
]
