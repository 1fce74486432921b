"""The people who may sign in."""

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from dashboard.access import Request, base_url, requires
from dashboard.forms import GrantForm, PersonForm
from dashboard.once import shows_secret
from dashboard.responses import errors_on, form_page, posted
from dashboard.views import downloads
from tasks.models.access import Person
from tasks.queries.access import live_links, managed_person, people_within
from tasks.rules.access import Principal
from tasks.rules.refusals import Refused
from tasks.rules.units import to_time
from tasks.services import people


@requires("admin")
def index(request: Request) -> HttpResponse:
    everyone = people_within(request.principal)
    others = [person for person in everyone if f"person:{person.pk}" != request.principal.sender]
    return render(request, "people/index.html", {"people": everyone, "others": others})


@requires("admin")
@shows_secret
def add(request: Request) -> HttpResponse:
    form = PersonForm(request.principal, posted(request))
    if form.is_valid():
        name, role = form.cleaned_data["name"], form.cleaned_data["role"]
        with errors_on(form):
            person, link = people.invite(request.principal, name, role, form.scope, base_url(request))
            if link:
                return _show_link(request, person, link)
            form.add_error(None, f"name: {name} is taken")
    return form_page(request, "people/form.html", form, title="Add a person", submit="Add", back="people")


@requires("admin")
def edit(request: Request, pk: int) -> HttpResponse:
    person = managed_person(request.principal, pk)
    form = GrantForm(request.principal, posted(request), person)
    if form.is_valid():
        change = people.change_access(request.principal, pk, form.cleaned_data["role"], form.scope)
        messages.success(request, f"Saved the access of {person.user.username}.")
        if change.link_ended:
            text = "Their unused sign-in link has stopped working, because they now have more agents. Make a new one."
            messages.warning(request, text)
        return redirect("people")
    about = {"title": person.user.username, "person": person, "has_link": live_links().filter(person=person).exists()}
    return form_page(request, "people/form.html", form, submit="Save", back="people", **about)


@requires("admin")
@require_POST
@shows_secret
def link(request: Request, pk: int) -> HttpResponse:
    person = managed_person(request.principal, pk)
    try:
        return _show_link(request, person, people.make_link(request.principal, pk, base_url(request)))
    except Refused as error:
        messages.error(request, str(error))
        return redirect("people")


@requires("admin")
def revoke(request: Request, pk: int) -> HttpResponse:
    person = managed_person(request.principal, pk)
    if request.method != "POST":
        return render(request, "people/revoke_person.html", {"person": person})
    people.revoke_access(request.principal, pk)
    messages.success(request, f"Revoked the access of {person.user.username}.")
    return redirect("people")


@requires("admin")
@require_POST
@shows_secret
def restore(request: Request, pk: int) -> HttpResponse:
    principal, url = request.principal, base_url(request)
    link = people.restore_access(principal, pk, url) or people.make_link(principal, pk, url)
    return _show_link(request, managed_person(principal, pk), link)


def _show_link(request: Request, person: Person, link: str | None) -> HttpResponse:
    context = {
        "title": f"Sign-in link for {person.user.username}",
        "secret": link,
        "advice": f"It signs in whoever opens it first, once, within {people.LINK_HOURS} hours. Send it privately. "
        "Any earlier link of theirs has stopped working.",
        "back": "people",
    }
    return render(request, "people/secret.html", context)


def _rows(params: QueryDict, principal: Principal) -> downloads.Rows:
    for person in people_within(principal):
        user = person.user
        signed_in = downloads.time(to_time(user.last_login)) if user.last_login else None
        yield user.username, person.role, person.agents is None, person.agents, not user.is_active, signed_in


urlpatterns = [
    path("people", index, name="people"),
    path("people/new", add, name="person-add"),
    path("people/<int:pk>", edit, name="person"),
    path("people/<int:pk>/link", link, name="person-link"),
    path("people/<int:pk>/revoke", revoke, name="person-revoke"),
    path("people/<int:pk>/restore", restore, name="person-restore"),
    *downloads.routes("people", ("name", "role", "everyAgent", "agents", "revoked", "lastSignInAt"), _rows, "admin"),
]
