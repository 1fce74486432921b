"""Prices: the models that have none, and the operator's own."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import path
from django.utils.http import urlencode
from django.views.decorators.http import require_POST, require_safe

from dashboard.access import Request, requires, viewer_page
from dashboard.forms import ReasonForm
from dashboard.live import LiveView
from dashboard.responses import form_page, form_view, posted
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


class WhichChargesForm(forms.Form):
    model = _ParsedField(price_service.read_model, widget=forms.HiddenInput)
    since = _ParsedField(
        price_service.read_since,
        label="Only charges since",
        required=False,
        help_text="A date or a time in UTC, such as 2026-03-02 14:30. Leave it empty for all.",
    )


class CorrectionForm(ReasonForm):
    seen = forms.CharField(widget=forms.HiddenInput)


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
@require_safe
def preview_price(request: Request) -> HttpResponse:
    form = PriceForm(request.GET)
    if not form.is_valid():
        return _page(request, form, status=400)
    shown = _shown(form.cleaned_data["model"], price_service.preview(request.principal, **form.cleaned_data))
    return render(request, "prices/preview.html", {"form": form, **shown})


@requires("admin", every_agent=True)
@form_view
def correct_price(request: Request) -> HttpResponse:
    which, since = WhichChargesForm(request.GET), request.POST.get("since", "")
    if request.POST and ("again" in request.POST or since != request.GET.get("since", "")):
        if "again" not in request.POST:  # Only what was previewed is corrected.
            messages.warning(request, "Nothing was corrected yet. This is the preview for the date that you entered.")
        return redirect(f"{request.path}?{urlencode({'model': request.GET.get('model', ''), 'since': since})}")
    if not which.is_valid():
        return render(request, "prices/correct.html", {"which": which}, status=400)
    form, model = CorrectionForm(posted(request)), which.cleaned_data["model"]
    if form.is_valid():
        tasks = price_service.correct_price(request.principal, **which.cleaned_data, **form.cleaned_data).tasks
        messages.success(request, f"Corrected the charges for {model} of {tasks:,} task{pluralize(tasks)}.")
        return redirect("prices")
    preview = price_service.preview(request.principal, **which.cleaned_data)
    form.initial = {"seen": preview.seen}
    return form_page(request, "prices/correct.html", form, which=which, **_shown(model, preview))


def _shown(model: str, preview: price_service.Preview) -> dict[str, Any]:
    rates = [("Now", preview.current), ("Proposed", preview.proposed)]
    return {"model": model, "preview": preview, "rates": [(label, rate_texts(p)) for label, p in rates if p]}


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
    path("prices/preview", preview_price, name="preview_price"),
    path("prices/correct", correct_price, name="correct_price"),
    path("prices/remove", remove_price, name="remove_price"),
    *downloads.routes("prices", ("model", "input", "output", "cacheRead", "cacheWrite", "setAt"), _rows),
]
