"""People who sign in, and their one-time links."""

import secrets
from collections.abc import Iterable
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Q

from tasks import clock
from tasks.db.locks import serialized
from tasks.models.access import LoginLink, Person
from tasks.queries.access import live_links, managed_person, person_named
from tasks.rules.access import Principal
from tasks.rules.refusals import INVALID, Refused
from tasks.rules.units import SECOND
from tasks.services import audit
from tasks.services.tokens import digest, granted_scope, scope_of, stored_scope
from tasks.services.validation import checked_role

ROLES = ("viewer", "operator", "admin")
LINK_HOURS = 24
MOST_NAME = 150  # Django's own limit


class Invited(NamedTuple):
    person: Person
    link: str | None  # None for a repeat


class Change(NamedTuple):
    made: bool  # False if that was their access already
    link_ended: bool


@serialized("people")
def invite(principal: Principal, name: str, role: str, agents: Iterable[str] | None, base_url: str) -> Invited:
    """Add a person, and make their first sign-in link."""
    scope = granted_scope(principal, agents)
    if (known := person_named(name)) and (known.role, known.agents, known.user.is_active) == (role, scope, True):
        return Invited(known, None)
    person = add(name, role, scope)
    audit.log(principal, "person.add", person.user.username, {"role": role, "agents": scope})
    return Invited(person, make_link(principal, person.pk, base_url))


@serialized("people")
def change_access(principal: Principal, pk: int, role: str, agents: Iterable[str] | None) -> Change:
    scope, person = granted_scope(principal, agents), managed_person(principal, pk)
    if (person.role, person.agents) == (role, scope):
        return Change(made=False, link_ended=False)
    link_ended = change(person, role, scope)
    audit.log(principal, "person.change", person.user.username, {"role": role, "agents": scope})
    return Change(made=True, link_ended=link_ended)


@serialized("people")
def revoke_access(principal: Principal, pk: int) -> bool:
    """Returns False if it was revoked already."""
    principal.require("admin")
    if not (person := managed_person(principal, pk)).user.is_active:
        return False
    revoke(person)
    audit.log(principal, "person.revoke", person.user.username)
    return True


@serialized("people")
def restore_access(principal: Principal, pk: int, base_url: str) -> str | None:
    """Returns a sign-in link, since revoking removed their password, or None if they have access already."""
    principal.require("admin")
    if (person := managed_person(principal, pk)).user.is_active:
        return None
    person.user.is_active = True
    person.user.save(update_fields=["is_active"])
    audit.log(principal, "person.restore", person.user.username)
    return make_link(principal, pk, base_url)


@serialized("people")
def make_link(principal: Principal, pk: int, base_url: str, request_id: str | None = None) -> str | None:
    """A one-time sign-in link, or None for a repeat."""
    principal.require("admin")
    if not (person := managed_person(principal, pk)).user.is_active:
        raise Refused(f"Restore {person.user.username} first.")
    is_new = audit.log_once(principal, "person.link", person.user.username, {}, request_id)
    return link_for(person, base_url) if is_new else None


def person_principal(person: Person, session: str = "") -> Principal:
    user = person.user
    stamp = user.get_session_auth_hash()
    return Principal(user.username, person.role, scope_of(person), f"person:{person.pk}", session, stamp)


def add(name: str, role: str, agents: Iterable[str] | None = None) -> Person:
    name = User.normalize_username(name.strip())
    if not name or len(name) > MOST_NAME or not name.isprintable():
        raise Refused(f"name: it must be 1 to {MOST_NAME} printable characters", INVALID)
    if person_named(name):
        raise Refused(f"name: {name} is taken", INVALID)
    try:
        with transaction.atomic():
            return Person.objects.create(
                user=User.objects.create_user(name),
                role=checked_role(role, ROLES),
                agents=stored_scope(agents),
                created_at=clock.now(),
            )
    except IntegrityError:
        raise Refused(f"name: {name} is taken", INVALID) from None


def change(person: Person, role: str, agents: Iterable[str] | None) -> bool:
    """Returns whether it ended an unused link. More agents do: whoever made the link may not reach them."""
    before = person_principal(person)
    person.role, person.agents = checked_role(role, ROLES), stored_scope(agents)
    person.save(update_fields=["role", "agents"])
    return not before.reaches(person.agents) and live_links().filter(person=person).delete()[0] > 0


@transaction.atomic
def revoke(person: Person) -> None:
    """The password goes too: that ends each session for good, even if the person is restored."""
    person.user.is_active = False
    person.user.save(update_fields=["is_active"])
    end_sessions(person)


def end_sessions(person: Person) -> None:
    """Sessions are tied to the password's hash, and an unusable one is new each time."""
    person.user.set_unusable_password()
    person.user.save(update_fields=["password"])
    LoginLink.objects.filter(person=person).delete()


def first_administrator() -> Person:
    """The oldest administrator of every agent. There is always one, so the command line is never locked out."""
    administrators = Person.objects.select_related("user").filter(role="admin", agents__isnull=True)
    number = 1
    while not (person := administrators.filter(user__is_active=True).order_by("pk").first()):
        try:
            return add("admin" if number == 1 else f"admin-{number}", "admin")
        except Refused:  # the name is someone else's, or another process has just made this very person
            number += 1
    return person


@serialized("people")
def link_for(person: Person, base_url: str) -> str:
    """A person has one link at a time, so a new one is the remedy for one that went astray."""
    secret, now = secrets.token_urlsafe(32), clock.now()
    LoginLink.objects.filter(Q(person=person) | Q(ends_at__lte=now)).delete()
    LoginLink.objects.create(person=person, digest=digest(secret), ends_at=now + LINK_HOURS * 3600 * SECOND)
    return f"{base_url.rstrip('/')}/login/{secret}"


def login_link(base_url: str) -> str:
    """A one-time sign-in link for the first administrator, who is created if need be."""
    return link_for(first_administrator(), base_url)


def find_link(secret: str) -> LoginLink | None:
    return live_links().filter(digest=digest(secret)).select_related("person__user").first()


def use_link(secret: str) -> Person | None:
    link = find_link(secret)
    # Of two requests that both found the link, only one deletes it.
    return link.person if link and LoginLink.objects.filter(pk=link.pk).delete()[0] else None
