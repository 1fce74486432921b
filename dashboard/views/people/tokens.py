"""The tokens that programs send."""

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from dashboard.access import Request, requires
from dashboard.forms.access import RotationForm, TokenForm
from dashboard.views import downloads
from tasks.models.access import Token
from tasks.rules.access import Principal
from tasks.services import audit, tokens


def _managed(request: Request, pk: int) -> Token:
    if token := next((token for token in tokens.tokens_within(request.principal) if token.pk == pk), None):
        return token
    raise Http404("No such token")


@requires("admin")
def index(request: Request) -> HttpResponse:
    return render(request, "people/tokens.html", {"tokens": tokens.tokens_within(request.principal)})


@requires("admin")
@transaction.atomic
def add(request: Request) -> HttpResponse:
    form = TokenForm(request.principal, request.POST if request.method == "POST" else None)
    if form.is_valid():
        name, role = form.cleaned_data["name"], form.cleaned_data["role"]
        try:
            text = tokens.create_token(name, role, form.scope)
        except ValueError as error:
            form.add_error(None, str(error))
        else:
            audit.log(request.principal, "token.add", name, {"role": role, "agents": form.scope})
            return _show(request, name, text)
    context = {"form": form, "title": "Add a token", "submit": "Add", "back": "tokens"}
    return render(request, "people/form.html", context, status=400 if form.errors else 200)


@requires("admin")
@transaction.atomic
def rotate(request: Request, pk: int) -> HttpResponse:
    token = _managed(request, pk)
    form = RotationForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        grace = form.cleaned_data["grace"]
        audit.log(request.principal, "token.rotate", token.name, {"token": token.pk, "grace seconds": grace})
        return _show(request, token.name, tokens.rotate_token(token, grace))
    context = {"form": form, "title": f"Rotate {token.name}", "submit": "Make the new token", "back": "tokens"}
    return render(request, "people/form.html", context, status=400 if form.errors else 200)


@requires("admin")
@transaction.atomic
def revoke(request: Request, pk: int) -> HttpResponse:
    token = _managed(request, pk)
    if request.method != "POST":
        return render(request, "people/revoke_token.html", {"token": token})
    tokens.revoke_token(token)
    audit.log(request.principal, "token.revoke", token.name, {"token": token.pk})
    messages.success(request, f"Revoked {token.name}.")
    return redirect("tokens")


def _show(request: Request, name: str, text: str) -> HttpResponse:
    advice = "Copy it now: only its hash is kept, so it cannot be shown again."
    context = {"title": f"Token for {name}", "secret": text, "advice": advice, "back": "tokens"}
    return render(request, "people/secret.html", context)


def _rows(params: QueryDict, principal: Principal) -> downloads.Rows:
    for token in tokens.tokens_within(principal):
        times = map(downloads.time, (token.created_at, token.used_at, token.ends_at))
        yield token.name, token.role, token.agents is None, token.agents, *times


COLUMNS = ("name", "role", "everyAgent", "agents", "createdAt", "lastUsedAt", "endsAt")
DOWNLOADS = downloads.routes("tokens", COLUMNS, _rows, "admin")
