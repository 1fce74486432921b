"""The tokens that programs send."""

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path

from dashboard.access import Request, requires
from dashboard.forms import RotationForm, TokenForm
from dashboard.once import shows_secret
from dashboard.responses import errors_on, form_page, posted
from dashboard.views import downloads
from tasks.queries.access import managed_token, tokens_within
from tasks.rules.access import Principal
from tasks.services import tokens


@requires("admin")
def index(request: Request) -> HttpResponse:
    return render(request, "people/tokens.html", {"tokens": tokens_within(request.principal)})


@requires("admin")
@shows_secret
def add(request: Request) -> HttpResponse:
    form = TokenForm(request.principal, posted(request))
    if form.is_valid():
        name, role = form.cleaned_data["name"], form.cleaned_data["role"]
        with errors_on(form):
            return _show(request, name, tokens.add(request.principal, name, role, form.scope))
    return form_page(request, "people/form.html", form, title="Add a token", submit="Add", back="tokens")


@requires("admin")
@shows_secret
def rotate(request: Request, pk: int) -> HttpResponse:
    token = managed_token(request.principal, pk)
    form = RotationForm(posted(request))
    if form.is_valid():
        return _show(request, token.name, tokens.rotate(request.principal, pk, form.cleaned_data["grace"]))
    return form_page(
        request, "people/form.html", form, title=f"Rotate {token.name}", submit="Make the new token", back="tokens"
    )


@requires("admin")
def revoke(request: Request, pk: int) -> HttpResponse:
    token = managed_token(request.principal, pk)
    if request.method != "POST":
        return render(request, "people/revoke_token.html", {"token": token})
    tokens.revoke(request.principal, pk)
    messages.success(request, f"Revoked {token.name}.")
    return redirect("tokens")


def _show(request: Request, name: str, text: str | None) -> HttpResponse:
    advice = "Copy it now: once you leave this page, it cannot be shown again."
    context = {"title": f"Token for {name}", "secret": text, "advice": advice, "back": "tokens"}
    return render(request, "people/secret.html", context)


def _rows(params: QueryDict, principal: Principal) -> downloads.Rows:
    for token in tokens_within(principal):
        times = map(downloads.time, (token.created_at, token.used_at, token.ends_at))
        yield token.name, token.role, token.agents is None, token.agents, *times


COLUMNS = ("name", "role", "everyAgent", "agents", "createdAt", "lastUsedAt", "endsAt")
urlpatterns = [
    path("tokens", index, name="tokens"),
    path("tokens/new", add, name="token-add"),
    path("tokens/<int:pk>/rotate", rotate, name="token-rotate"),
    path("tokens/<int:pk>/revoke", revoke, name="token-revoke"),
    *downloads.routes("tokens", COLUMNS, _rows, "admin"),
]
