"""Signing in and out, and setting one's own password."""

from http import HTTPStatus

from django.contrib import auth
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest

from tasks import clock
from tasks.models.access import Person, SignInTry
from tasks.queries.access import person_named
from tasks.rules.access import Principal
from tasks.rules.refusals import INVALID, Refused
from tasks.rules.units import SECOND
from tasks.services import audit, people
from tasks.services.tokens import digest

# Limits on guessing passwords: so many tries in so many minutes.
MINUTES = 15
MOST_FOR_NAME_AND_ADDRESS = 5
MOST_FOR_ADDRESS = 30
MOST_FOR_NAME = 100  # well above one address's share, so that one stranger cannot lock a person out

_STRANGER = Principal("not signed in", "ask", frozenset())
_THROTTLED = f"Too many wrong passwords. Wait {MINUTES} minutes, or use a sign-in link."


def sign_in_by_password(request: HttpRequest, name: str, password: str) -> None:
    name = name[: people.MOST_NAME * 2]
    if not _allow_try(name, _address(request)):
        raise Refused(_THROTTLED, HTTPStatus.TOO_MANY_REQUESTS)
    person = person_named(name)
    # An unknown name is hashed too, so that it takes as long as a known one.
    user = auth.authenticate(username=person.user.username if person else "", password=password)
    if not (person and user):
        # An unknown name is not logged: it may be a password, typed in the wrong field.
        log_refusal(request, person.user.username if person else "an unknown name", "password")
        raise Refused("The name or the password is wrong.", HTTPStatus.UNAUTHORIZED)
    _forget_tries(name, _address(request))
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
        confirm_password(request, user, current)
    user.set_password(new)
    with transaction.atomic():
        user.save(update_fields=["password"])
        audit.log(principal, "person.password", user.username)
    auth.update_session_auth_hash(request, user)


def confirm_password(request: HttpRequest, user: User, current: str) -> None:
    if not _allow_try(user.username, _address(request)):
        raise Refused(_THROTTLED, INVALID)
    if not user.check_password(current):
        raise Refused("The current password is wrong.", INVALID)
    _forget_tries(user.username, _address(request))


def _address(request: HttpRequest) -> str:
    return request.META.get("REMOTE_ADDR", "")


def _allow_try(name: str, address: str) -> bool:
    """Count a try, in the database, so that the limits hold across processes and restarts.

    It is counted before it is checked, so that many at once gain nothing.
    """
    now, name = clock.now(), _key(name)
    SignInTry.objects.filter(at__lt=now - MINUTES * 60 * SECOND).delete()
    this = SignInTry.objects.create(name=name, address=address, at=now)
    tries = SignInTry.objects
    if (
        tries.filter(name=name, address=address).count() <= MOST_FOR_NAME_AND_ADDRESS
        and tries.filter(address=address).count() <= MOST_FOR_ADDRESS
        and tries.filter(name=name).count() <= MOST_FOR_NAME
    ):
        return True
    this.delete()
    return False


def _forget_tries(name: str, address: str) -> None:
    SignInTry.objects.filter(name=_key(name), address=address).delete()


def _key(name: str) -> str:
    """The same for every spelling that `person_named` takes. A digest, since people do type their password here."""
    return digest(User.normalize_username(name.strip()).upper().casefold())
