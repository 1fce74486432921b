"""The people who may sign in."""

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from dashboard.access import Request, base_url, requires
from dashboard.forms.access import GrantForm, PersonForm
from dashboard.views import downloads
from tasks.models.access import Person
from tasks.rules.access import Principal
from tasks.rules.units import to_time
from tasks.services import audit, people


def _others(request: Request) -> list[Person]:
    """Nobody manages themselves, so nobody locks themselves out."""
    return [person for person in people.within(request.principal) if f"person:{person.pk}" != request.principal.sender]


def _managed(request: Request, pk: int) -> Person:
    if person := next((person for person in _others(request) if person.pk == pk), None):
        return person
    raise Http404("No such person")


@requires("admin")
def index(request: Request) -> HttpResponse:
    context = {"people": people.within(request.principal), "others": _others(request)}
    return render(request, "people/index.html", context)


@requires("admin")
def add(request: Request) -> HttpResponse:
    form = PersonForm(request.principal, request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            with transaction.atomic():
                person = people.add(form.cleaned_data["name"], form.cleaned_data["role"], form.scope)
                _log(request, "person.add", person, role=person.role, agents=person.agents)
        except ValueError as error:
            form.add_error(None, str(error))
        else:
            return _show_link(request, person)
    context = {"form": form, "title": "Add a person", "submit": "Add", "back": "people"}
    return render(request, "people/form.html", context, status=400 if form.errors else 200)


@requires("admin")
@transaction.atomic
def edit(request: Request, pk: int) -> HttpResponse:
    person = _managed(request, pk)
    form = GrantForm(request.principal, request.POST if request.method == "POST" else None, person)
    if form.is_valid():
        people.change(person, form.cleaned_data["role"], form.scope)
        _log(request, "person.change", person, role=person.role, agents=person.agents)
        messages.success(request, f"Saved the access of {person.user.username}.")
        return redirect("people")
    context = {"form": form, "title": person.user.username, "submit": "Save", "back": "people", "person": person}
    return render(request, "people/form.html", context, status=400 if form.errors else 200)


@requires("admin")
@require_POST
def link(request: Request, pk: int) -> HttpResponse:
    person = _managed(request, pk)
    if not person.user.is_active:
        messages.error(request, f"Restore {person.user.username} first.")
        return redirect("people")
    return _show_link(request, person)


@requires("admin")
@transaction.atomic
def revoke(request: Request, pk: int) -> HttpResponse:
    person = _managed(request, pk)
    if request.method != "POST":
        return render(request, "people/revoke_person.html", {"person": person})
    people.revoke(person)
    _log(request, "person.revoke", person)
    messages.success(request, f"Revoked the access of {person.user.username}.")
    return redirect("people")


@requires("admin")
@require_POST
@transaction.atomic
def restore(request: Request, pk: int) -> HttpResponse:
    person = _managed(request, pk)
    people.restore(person)
    _log(request, "person.restore", person)
    return _show_link(request, person)


def _show_link(request: Request, person: Person) -> HttpResponse:
    _log(request, "person.link", person)
    context = {
        "title": f"Sign-in link for {person.user.username}",
        "secret": people.link_for(person, base_url(request)),
        "advice": f"It signs in whoever opens it first, once, within {people.LINK_HOURS} hours. Send it privately.",
        "back": "people",
    }
    return render(request, "people/secret.html", context)


def _log(request: Request, action: str, person: Person, **detail: object) -> None:
    audit.log(request.principal, action, person.user.username, detail)


def _rows(params: QueryDict, principal: Principal) -> downloads.Rows:
    for person in people.within(principal):
        user = person.user
        signed_in = downloads.time(to_time(user.last_login)) if user.last_login else None
        yield user.username, person.role, person.agents is None, person.agents, not user.is_active, signed_in


DOWNLOADS = downloads.routes(
    "people", ("name", "role", "everyAgent", "agents", "revoked", "lastSignInAt"), _rows, "admin"
)
