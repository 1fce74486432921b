"""Alerts: those that were raised, where they go, and the limits."""

from decimal import Decimal
from typing import Any

from django.forms import Form
from django.http import Http404, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import render
from django.urls import path, reverse
from django.views.decorators.http import require_POST, require_safe

from dashboard.access import Request, base_url, requires
from dashboard.live import LiveView
from dashboard.responses import done, form_view, whole_number
from dashboard.views import downloads
from dashboard.views.alerts.forms import DestinationForm, LimitForm
from tasks.alerts.sending import path_of
from tasks.models.alerts import Destination, Kind
from tasks.rules.access import Principal
from tasks.rules.units import money_text, to_money
from tasks.services import alerts

PAGE = 50
administer = requires("admin", every_agent=True)


def _load(params: QueryDict, principal: Principal) -> dict[str, Any]:
    raised = alerts.latest(principal.agents, whole_number(params, "before"), PAGE + 1)
    return {
        "alerts": [(alert, path_of(alert)) for alert in raised[:PAGE]],
        "older": raised[PAGE - 1].pk if len(raised) > PAGE else None,
        "destinations": [(to, [Kind(kind).label for kind in to.kinds]) for to in alerts.destinations()],
        "limits": list(alerts.limits(principal.agents)),
        "watch": set(),
    }


LIVE = LiveView("alerts", _load, ["alerts/raised.html", "alerts/settings.html"])


@requires("viewer")
@require_safe
def page(request: Request) -> HttpResponse:
    return render(request, "alerts/page.html", LIVE.open(request))


@administer
@form_view
def add_destination(request: Request) -> HttpResponseBase:
    form = DestinationForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        given = form.cleaned_data
        webhook = given["way"] == "webhook"
        try:
            key = alerts.add_destination(
                request.principal, given["name"], webhook, given["url"], given["kinds"], base_url(request)
            )
        except ValueError as error:
            form.add_error("name", str(error))
        else:
            return render(request, "alerts/key.html", {"key": key}) if key else done(request, reverse("alerts"))
    return _ask(request, "Add a destination", "Add destination", form)


def _ask(request: Request, title: str, action: str, form: Form | None = None, text: str = "") -> HttpResponse:
    context = {"title": title, "action": action, "form": form, "text": text, "url": reverse("alerts")}
    return render(request, "components/dialog_form.html", context, status=400 if form and form.is_bound else 200)


def _destination(request: Request) -> Destination:
    if (destination := alerts.destinations().filter(pk=whole_number(request.GET, "id") or 0).first()) is None:
        raise Http404
    return destination


@administer
@form_view
def remove_destination(request: Request) -> HttpResponse:
    destination = _destination(request)
    if request.method == "POST":
        alerts.remove_destination(request.principal, destination)
        return done(request, reverse("alerts"))
    text = "It gets no more alerts, and those still waiting for it are not sent."
    return _ask(request, f"Remove {destination.name}?", "Remove", text=text)


@administer
@require_POST
def send_test(request: Request) -> HttpResponse:
    alerts.send_test(request.principal, _destination(request))
    return done(request, reverse("alerts"))


@administer
@form_view
def set_limit(request: Request) -> HttpResponse:
    initial: dict[str, Any] = {"agent": request.GET.get("agent")}
    for limit in alerts.limits(None):
        if (limit.agent.name if limit.agent else "") == request.GET.get("agent", ""):
            amounts = {
                name: Decimal(money_text(v)) for name in ("spend", "burn") if (v := getattr(limit, name)) is not None
            }
            initial |= {"currency": limit.currency, "silence": limit.silence, **amounts}
    form = LimitForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        given = form.cleaned_data
        spend, burn = (None if given[name] is None else to_money(given[name]) for name in ("spend", "burn"))
        alerts.set_limit(
            request.principal,
            given["agent"],
            given["currency"].upper(),
            spend=spend,
            burn=burn,
            silence=given["silence"],
        )
        return done(request, reverse("alerts"))
    return _ask(request, "Set limits", "Save limits", form)


def _rows(params: QueryDict, principal: Principal) -> downloads.Rows:
    before = None
    while raised := alerts.latest(principal.agents, before, 500):
        for alert in raised:
            sent = [each.destination.name for each in alert.deliveries.all() if each.sent_at]
            unsent = [each.destination.name for each in alert.deliveries.all() if not each.sent_at]
            agent = alert.agent.name if alert.agent else None
            yield downloads.time(alert.at), alert.kind, agent, alert.a2a_id, alert.title, alert.text, sent, unsent
        before = raised[-1].pk


urlpatterns = [
    path("alerts", page, name="alerts"),
    path("alerts/destinations/new", add_destination, name="alerts-add"),
    path("alerts/destinations/remove", remove_destination, name="alerts-remove"),
    path("alerts/destinations/test", send_test, name="alerts-test"),
    path("alerts/limits", set_limit, name="alerts-limit"),
    *downloads.routes("alerts", ("time", "kind", "agent", "taskId", "title", "text", "sentTo", "notSentTo"), _rows),
]
