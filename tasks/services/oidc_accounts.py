"""Which person an OpenID Connect provider's claims sign in, and with which role."""

from collections.abc import Collection

from django.conf import settings

from tasks.db.locks import serialized
from tasks.models.access import Person
from tasks.queries.access import person_named, person_of_identity
from tasks.rules.access import Principal
from tasks.rules.claims import Claims
from tasks.rules.refusals import Refused
from tasks.services import audit, people
from tasks.services.tokens import digest

_PROVIDER = Principal("single sign-on", "ask", frozenset())
_REVOKED = "Your access was revoked. An administrator can restore it."
_CONNECT = "Open a sign-in link from an administrator, then choose Connect single sign-on on your account page."
_WITHHELD = (
    "The provider left out your groups, as Entra ID does for someone in more than 200, so your role is not known. "
    "Nothing was changed. An administrator can have it send only the groups assigned to this application."
)


def admit(claims: Claims) -> Person:
    """Someone already known, someone added under their verified email address, or a member of a listed group."""
    role = _role(claims.groups or ())
    with serialized("people"):
        person = _known(claims) or _invited(claims) or _newcomer(claims, role)
    if not person.user.is_active:
        raise Refused(_REVOKED)
    if person.by_group and role != person.role:
        _follow_groups(person, claims, role)
    return person


@serialized("people")
def connect(principal: Principal, person: Person, claims: Claims) -> None:
    """Tie the provider's account to a person who has signed in another way. No address needs to be trusted."""
    holder = person_of_identity(_identity(claims))
    if holder and holder != person and not _is_second_account(holder):
        raise Refused(f"That account at the provider already signs in {holder.user.username}. Nothing was changed.")
    _bind(principal, person, claims)


def needs_userinfo(claims: Claims) -> bool:
    """Whether the ID token lacks something that would decide. Okta, for one, keeps it thin."""
    person = _known(claims)
    if person is None and not claims.verified:
        return True
    follows_groups = person is None or person.by_group
    return follows_groups and claims.groups is None and not claims.groups_withheld and _groups_matter()


def groups_claim() -> str:
    return settings.OIDC["groups_claim"] or "groups"


def _identity(claims: Claims) -> str:
    return digest(f"{claims.issuer} {claims.subject}")


def _known(claims: Claims) -> Person | None:
    person = person_of_identity(_identity(claims))
    if person and person.user.is_active and _is_second_account(person):
        # Earlier releases made one beside an invited person's. The invitation decides.
        first = person_named(person.user.username.rpartition(" (")[0])
        if first and first.identity is None and "@" in first.user.username:
            return None
    return person


def _invited(claims: Claims) -> Person | None:
    for person in _namesakes(claims):
        if person.identity is None and claims.vouches_for(person.user.username):
            _bind(_PROVIDER, person, claims)
            return person
    return None


def _namesakes(claims: Claims) -> list[Person]:
    return [person for name in claims.names if (person := person_named(name))]


def _newcomer(claims: Claims, role: str | None) -> Person:
    identity, name = _identity(claims), next(iter(claims.names), claims.subject)
    for person in _namesakes(claims):
        _refuse_second_account(person, role)
    if person_of_identity(identity):  # a second account, whose address has since changed
        raise Refused(f"You were also added here under another name. {_CONNECT}")
    if role is None:
        if claims.groups_withheld and _groups_matter():
            raise Refused(_WITHHELD)
        known_as = f"The provider knows you as {name if name.isprintable() else ascii(name)}"
        raise Refused(f"{known_as}, who has no access here.{_no_groups(claims)} An administrator can add you.")
    try:
        person = people.add(name, role)
    except Refused:  # a name alone never makes one person another
        person = people.add(f"{name[:100] if name.isprintable() else 'user'} ({identity[:8]})", role)
    person.by_group = True
    _bind(_PROVIDER, person, claims)
    return person


def _refuse_second_account(person: Person, role: str | None) -> None:
    """An unverified name lets nobody in. It does keep a group from getting round what was set for that name."""
    name = person.user.username
    invited = "@" in name and not person.by_group
    narrower = role and (not person.user.is_active or person.agents is not None or _is_above(role, person.role))
    if not (invited or narrower):
        return
    if person.identity:
        raise Refused(f"{name} signs in here with another account at the provider. If that is you: {_CONNECT}")
    raise Refused(f"{name} was added here, but the provider has not verified that this is your address. {_CONNECT}")


def _follow_groups(person: Person, claims: Claims, role: str | None) -> None:
    if claims.groups_withheld and _groups_matter() and not (role and _is_above(role, person.role)):
        raise Refused(_WITHHELD)
    if role is None:
        people.end_sessions(person)
        raise Refused(f"You are no longer in a group that has access.{_no_groups(claims)}")
    with serialized("people"):
        people.change(person, role, person.agents)
        audit.log(_PROVIDER, "person.change", person.user.username, {"role": role, "agents": person.agents})


def _no_groups(claims: Claims) -> str:
    missing = claims.groups is None and _groups_matter()
    return f" The provider sent no claim named {groups_claim()}." if missing else ""


def _is_second_account(person: Person) -> bool:
    """Whether a group let them in under a name that was taken."""
    return person.by_group and person.user.username.endswith(f" ({(person.identity or '')[:8]})")


def _is_above(role: str, other: str) -> bool:
    return people.ROLES.index(role) > people.ROLES.index(other)


def _role(groups: Collection[str]) -> str | None:
    """The highest role of these groups."""
    roles = [role for group, role in _roles() if group == "*" or group in groups]
    return max(roles, key=people.ROLES.index, default=None)


def _groups_matter() -> bool:
    return any(group != "*" for group, _ in _roles())


def _roles() -> list[tuple[str, str]]:
    """Each group and its role, from a setting such as "ops=operator,*=viewer"."""
    entries = [entry.rpartition("=") for entry in settings.OIDC["roles"].split(",") if entry.strip()]
    roles = [(group.strip(), role.strip()) for group, _, role in entries]
    if not all(group and role in people.ROLES for group, role in roles):
        raise Refused("TASKWAKE_OIDC_ROLES must be a list of GROUP=ROLE, with roles viewer, operator or admin.")
    return roles


def _bind(principal: Principal, person: Person, claims: Claims) -> None:
    """From now on the identity provider signs this person in."""
    identity = _identity(claims)
    if (second := person_of_identity(identity)) and second != person:
        second.identity = None
        second.save(update_fields=["identity"])
        people.revoke(second)
        audit.log(principal, "person.revoke", second.user.username, {"secondAccountOf": person.user.username})
    person.identity = identity
    person.save(update_fields=["identity", "by_group"])
    people.end_sessions(person)
    audit.log(principal, "person.connect", person.user.username, {"issuer": claims.issuer})
