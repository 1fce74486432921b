"""People who sign in, and their one-time links."""

import secrets
from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from tasks import clock
from tasks.models.access import LoginLink, Person
from tasks.rules.access import Principal
from tasks.rules.units import SECOND
from tasks.services.tokens import digest, scope_of, stored_scope

ROLES = ("viewer", "operator", "admin")
LINK_HOURS = 24
MOST_NAME = 150  # Django's own limit


def person_principal(person: Person, session: str = "") -> Principal:
    user = person.user
    stamp = user.get_session_auth_hash()
    return Principal(user.username, person.role, scope_of(person), f"person:{person.pk}", session, stamp)


def of_user(user_id: int) -> Person | None:
    return Person.objects.select_related("user").filter(user_id=user_id, user__is_active=True).first()


def of_identity(identity: str) -> Person | None:
    return Person.objects.select_related("user").filter(identity=identity).first()


def bind(person: Person, identity: str, by_group: bool) -> None:
    """From now on the identity provider signs this person in."""
    person.identity, person.by_group = identity, by_group
    person.save(update_fields=["identity", "by_group"])
    end_sessions(person)


def named(name: str) -> Person | None:
    """Letter case is ignored, so that no one passes for another in the audit log."""
    found = Person.objects.select_related("user").filter(user__username__iexact=User.normalize_username(name.strip()))
    return found.first() if name.strip().isprintable() else None


def within(principal: Principal) -> list[Person]:
    """The people whom this administrator may manage: those who reach no further than they do."""
    everyone = Person.objects.select_related("user").order_by("user__username")
    return [person for person in everyone if principal.reaches(person.agents)]


def add(name: str, role: str, agents: Iterable[str] | None = None) -> Person:
    name = User.normalize_username(name.strip())
    if not name or len(name) > MOST_NAME or not name.isprintable():
        raise ValueError(f"name: it must be 1 to {MOST_NAME} printable characters")
    if named(name):
        raise ValueError(f"name: {name} is taken")
    try:
        with transaction.atomic():
            return Person.objects.create(
                user=User.objects.create_user(name),
                role=_checked_role(role),
                agents=stored_scope(agents),
                created_at=clock.now(),
            )
    except IntegrityError:
        raise ValueError(f"name: {name} is taken") from None


def change(person: Person, role: str, agents: Iterable[str] | None) -> None:
    person.role, person.agents = _checked_role(role), stored_scope(agents)
    person.save(update_fields=["role", "agents"])
    LoginLink.objects.filter(person=person).delete()  # whoever made one may reach less far than the person now does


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


def restore(person: Person) -> None:
    person.user.is_active = True
    person.user.save(update_fields=["is_active"])


def first_start() -> bool:
    """Whether nobody has ever signed in."""
    return not User.objects.exclude(last_login=None).exists()


def first_administrator() -> Person:
    """The oldest administrator of every agent. There is always one, so the command line is never locked out."""
    administrators = Person.objects.select_related("user").filter(role="admin", agents__isnull=True)
    number = 1
    while not (person := administrators.filter(user__is_active=True).order_by("pk").first()):
        try:
            return add("admin" if number == 1 else f"admin-{number}", "admin")
        except ValueError:  # the name is someone else's, or another process has just made this very person
            number += 1
    return person


def link_for(person: Person, base_url: str) -> str:
    secret, now = secrets.token_urlsafe(32), clock.now()
    LoginLink.objects.filter(ends_at__lte=now).delete()
    LoginLink.objects.create(person=person, digest=digest(secret), ends_at=now + LINK_HOURS * 3600 * SECOND)
    return f"{base_url.rstrip('/')}/login/{secret}"


def login_link(base_url: str) -> str:
    """A one-time sign-in link for the first administrator, who is created if need be."""
    return link_for(first_administrator(), base_url)


def use_link(secret: str) -> Person | None:
    links = LoginLink.objects.filter(digest=digest(secret), ends_at__gt=clock.now(), person__user__is_active=True)
    link = links.select_related("person__user").first()
    # Of two requests that both found the link, only one deletes it.
    return link.person if link and LoginLink.objects.filter(pk=link.pk).delete()[0] else None


def _checked_role(role: str) -> str:
    if role not in ROLES:
        raise ValueError(f"role: {role!r} is not one of {', '.join(ROLES)}")
    return role
