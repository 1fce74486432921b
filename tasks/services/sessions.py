"""Signing in and out, and setting one's own password."""

from http import HTTPStatus

from django.contrib import auth
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest

from tasks.models.access import Person
from tasks.queries.access import person_named
from tasks.rules.access import Principal
from tasks.rules.refusals import INVALID, Refused
from tasks.services import audit, people, throttle

_STRANGER = Principal("not signed in", "ask", frozenset())
_THROTTLED = f"Too many wrong passwords. Wait {throttle.MINUTES} minutes, or use a sign-in link."


def sign_in_by_password(request: HttpRequest, name: str, password: str) -> None:
    name = name[: people.MOST_NAME * 2]
    if not throttle.allow(name, _address(request)):
        raise Refused(_THROTTLED, HTTPStatus.TOO_MANY_REQUESTS)
    person = person_named(name)
    # An unknown name is hashed too, so that it takes as long as a known one.
    user = auth.authenticate(username=person.user.username if person else "", password=password)
    if not (person and user):
        # An unknown name is not logged: it may be a password, typed in the wrong field.
        log_refusal(request, person.user.username if person else "an unknown name", "password")
        raise Refused("The name or the password is wrong.", HTTPStatus.UNAUTHORIZED)
    throttle.succeeded(name, _address(request))
    person.user = user  # its hash may just have been upgraded
    sign_in(request, person, "password")


def sign_in(request: HttpRequest, person: Person, way: str) -> None:
    """Start a session for someone who has proved who they are."""
    request.session.flush()
    request.session.clear_expired()  # Django leaves this to a cron job.
    auth.login(request, person.user)
    audit.log(people.person_principal(person), "session.start", detail={"by": way, "address": _address(request)})


def log_refusal(request: HttpRequest, subject: str, way: str) -> None:
    audit.log(_STRANGER, "session.refuse", subject, {"by": way, "address": _address(request)})


def sign_out(request: HttpRequest, principal: Principal | None) -> None:
    if principal:
        audit.log(principal, "session.end")
    auth.logout(request)


def set_password(request: HttpRequest, principal: Principal, user: User, new: str, current: str | None) -> None:
    """Ends the person's other sessions. `current` is None where they need not know it."""
    if current is not None:
        if not throttle.allow(user.username, _address(request)):
            raise Refused(_THROTTLED, INVALID)
        if not user.check_password(current):
            raise Refused("The current password is wrong.", INVALID)
        throttle.succeeded(user.username, _address(request))
    user.set_password(new)
    with transaction.atomic():
        user.save(update_fields=["password"])
        audit.log(principal, "person.password", user.username)
    auth.update_session_auth_hash(request, user)


def _address(request: HttpRequest) -> str:
    return request.META.get("REMOTE_ADDR", "")
