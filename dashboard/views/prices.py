"""Prices: the models that have none, and the operator's own."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import path
from django.views.decorators.http import require_POST

from dashboard.access import Request, requires, viewer_page
from dashboard.live import LiveView
from dashboard.views import downloads
from tasks import clock
from tasks.eventlog.pricing import PriceList
from tasks.queries.prices import RATES, own_prices, rate_texts, unpriced
from tasks.rules.access import Principal
from tasks.rules.refusals import Refused
from tasks.services import prices as price_service
from tasks.wire.text import clean

MOST_UNPRICED = 100


class _ParsedField(forms.CharField):
    """Parsed by the same function as on the command line."""

    def __init__(self, read: Callable[[str], object], **options: Any) -> None:
        super().__init__(**options)
        self.read = read

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        try:
            return self.read(text) if text else None
        except Refused as error:
            raise forms.ValidationError(f"I{str(error)[1:]}.") from None


def _rate(label: str, required: bool = True) -> _ParsedField:
    attributes = {"inputmode": "decimal"} if required else {"inputmode": "decimal", "placeholder": "as input"}
    return _ParsedField(price_service.read_rate, label=label, required=required, widget=forms.TextInput(attributes))


class PriceForm(forms.Form):
    model = _ParsedField(price_service.read_model, label="Model")
    input = _rate("Input")
    output = _rate("Output")
    cache_read = _rate("Cache read", required=False)
    cache_write = _rate("Cache write", required=False)


def _load(params: QueryDict, principal: Principal) -> dict[str, Any]:
    rows = unpriced(principal.agents, MOST_UNPRICED + 1)
    return {"unpriced": rows[:MOST_UNPRICED], "more": len(rows) > MOST_UNPRICED, "watch": set()}


UNPRICED = LiveView("prices", _load, ["prices/unpriced.html"])


@viewer_page
def prices(request: Request) -> HttpResponse:
    model = clean(request.GET.get("model", "")).strip()[:512]
    own = next((rate_texts(row) for row in own_prices() if row.model == model.lower()), {})
    return _page(request, PriceForm(initial={"model": model, **own}), model)


@requires("admin", every_agent=True)
@require_POST
def set_price(request: Request) -> HttpResponse:
    form = PriceForm(request.POST)
    if not form.is_valid():
        return _page(request, form, status=400)
    tasks = price_service.set_price(request.principal, **form.cleaned_data)
    priced = f"Priced the tokens of {tasks:,} task{pluralize(tasks)}." if tasks else "No earlier tokens needed it."
    messages.success(request, f"Set the price of {form.cleaned_data['model']}. {priced}")
    return redirect("prices")


@requires("admin", every_agent=True)
@require_POST
def remove_price(request: Request) -> HttpResponse:
    model = clean(request.POST.get("model", ""))
    if price_service.remove_price(request.principal, model):
        messages.success(request, f"Removed your price for {model}. Past charges keep it.")
    return redirect("prices")


def _page(request: Request, form: PriceForm, model: str = "", status: int = 200) -> HttpResponse:
    context = {
        "form": form,
        "own": [{**rate_texts(row), "model": row.model, "set_at": row.set_at} for row in own_prices()],
        "asked": model,
    }
    if model and (price := PriceList().find(model, clock.now())):
        context["found"] = {
            **rate_texts(price),
            "model": price.model,
            "origin": price.origin,
            "tiered": bool(price.tiers),
        }
    return render(request, "prices/page.html", UNPRICED.open(request) | context, status=status)


def _rows(params: QueryDict, principal: Principal) -> downloads.Rows:
    for price in own_prices():
        yield price.model, *map(rate_texts(price).get, RATES), downloads.time(price.set_at)


urlpatterns = [
    path("prices", prices, name="prices"),
    path("prices/set", set_price, name="set_price"),
    path("prices/remove", remove_price, name="remove_price"),
    *downloads.routes("prices", ("model", "input", "output", "cacheRead", "cacheWrite", "setAt"), _rows),
]
