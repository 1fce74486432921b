"""Tokens and people."""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from tasks import clock
from tasks.models.access import LoginLink, Person, Token
from tasks.rules.access import Principal
from tasks.rules.refusals import NOT_FOUND, Refused


def live_tokens() -> QuerySet[Token]:
    return Token.objects.filter(Q(ends_at=None) | Q(ends_at__gt=clock.now()))


def tokens_within(principal: Principal) -> list[Token]:
    """The working tokens that this administrator may manage: those that reach no further than they do."""
    return [token for token in live_tokens().order_by("name", "pk") if principal.reaches(token.agents)]


def ingest_tokens(agent: str) -> list[Token]:
    """The working tokens that report for this agent alone."""
    return [token for token in live_tokens().filter(role="ingest").order_by("pk") if token.agents == [agent]]


def managed_token(principal: Principal, pk: int, ended_too: bool = False) -> Token:
    token = (Token.objects if ended_too else live_tokens()).filter(pk=pk).first()
    if token is None or not principal.reaches(token.agents):
        raise Refused("No such token is known, or it reaches beyond your access.", NOT_FOUND)
    return token


def token_named(principal: Principal, name: str) -> Token:
    """The one working token that has this number or name."""
    tokens = tokens_within(principal)
    found = [token for token in tokens if str(token.pk) == name] or [token for token in tokens if token.name == name]
    if not found:
        raise Refused(f"No working token has the name or number {name!r}.", NOT_FOUND)
    if len(found) > 1:
        numbers = ", ".join(str(token.pk) for token in found)
        raise Refused(f"Several tokens are named {name!r}. Give the number of one: {numbers}.")
    return found[0]


def person_of_user(user_id: int) -> Person | None:
    return Person.objects.select_related("user").filter(user_id=user_id, user__is_active=True).first()


def person_of_identity(identity: str) -> Person | None:
    return Person.objects.select_related("user").filter(identity=identity).first()


def person_named(name: str) -> Person | None:
    """Letter case is ignored, so that no one passes for another in the audit log."""
    found = Person.objects.select_related("user").filter(user__username__iexact=User.normalize_username(name.strip()))
    return found.first() if name.strip().isprintable() else None


def people_within(principal: Principal) -> list[Person]:
    """The people whom this administrator may manage: those who reach no further than they do."""
    everyone = Person.objects.select_related("user").order_by("user__username")
    return [person for person in everyone if principal.reaches(person.agents)]


def live_links() -> QuerySet[LoginLink]:
    return LoginLink.objects.filter(ends_at__gt=clock.now(), person__user__is_active=True)


def first_start() -> bool:
    """Whether nobody has ever signed in."""
    return not User.objects.exclude(last_login=None).exists()


def managed_person(principal: Principal, pk: int) -> Person:
    """Nobody manages themselves, so nobody locks themselves out."""
    person = Person.objects.select_related("user").filter(pk=pk).first()
    if person is None or not principal.reaches(person.agents) or principal.sender == f"person:{pk}":
        raise Refused("No such person is known, or their access is not yours to manage.", NOT_FOUND)
    return person
