"""Which person an OpenID Connect provider's claims sign in, and with which role."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.db import transaction

from tasks.models.access import Person
from tasks.queries.access import person_named, person_of_identity
from tasks.rules.refusals import Refused
from tasks.services import people
from tasks.services.tokens import digest


def admit(claims: Mapping[str, Any]) -> Person:
    """Someone already known, someone added under their verified email address, or a member of a listed group."""
    identity = digest(f"{claims['iss']} {claims['sub']}")
    role = _role(claims.get(groups_claim()))
    person = person_of_identity(identity) or _invited(claims, identity) or _newcomer(claims, identity, role)
    if not person.user.is_active:
        raise Refused("Your access was revoked. An administrator can restore it.")
    if person.by_group and role is None:
        people.end_sessions(person)
        raise Refused("You are no longer in a group that has access.")
    if person.by_group and role and role != person.role:
        people.change(person, role, person.agents)
    return person


def _invited(claims: Mapping[str, Any], identity: str) -> Person | None:
    verified = claims.get("email_verified") in (True, "true")
    email = str(claims.get("email"))
    person = person_named(email) if verified and "@" in email else None
    if person is None or person.identity is not None:
        return None
    # Names match loosely, but an address that differs in more than the case of ASCII letters is another mailbox.
    if email.encode().lower() != person.user.username.encode().lower():
        return None
    _bind(person, identity, by_group=False)
    return person


@transaction.atomic
def _newcomer(claims: Mapping[str, Any], identity: str, role: str | None) -> Person:
    name = str(claims.get("email") or claims.get("preferred_username") or claims["sub"])
    if role is None:
        raise Refused(f"The provider knows you as {name}, who has no access here. An administrator can add you.")
    try:
        person = people.add(name, role)
    except Refused:  # a name alone never makes one person another
        person = people.add(f"{name[:100] if name.isprintable() else 'user'} ({identity[:8]})", role)
    _bind(person, identity, by_group=True)
    return person


def _role(groups: object) -> str | None:
    """The highest role of these groups, by a setting such as "ops=operator,*=viewer"."""
    member_of = {"*", *map(str, groups if isinstance(groups, list) else [groups] if groups else [])}
    roles = set()
    for entry in filter(str.strip, settings.OIDC["roles"].split(",")):
        group, _, role = (part.strip() for part in entry.rpartition("="))
        if not group or role not in people.ROLES:
            raise Refused("TASKWAKE_OIDC_ROLES must be a list of GROUP=ROLE, with roles viewer, operator or admin.")
        if group in member_of:
            roles.add(role)
    return max(roles, key=people.ROLES.index, default=None)


def groups_claim() -> str:
    return settings.OIDC["groups_claim"] or "groups"


def _bind(person: Person, identity: str, by_group: bool) -> None:
    """From now on the identity provider signs this person in."""
    person.identity, person.by_group = identity, by_group
    person.save(update_fields=["identity", "by_group"])
    people.end_sessions(person)
