"""Tokens, people and the audit log. A secret is in the first answer only."""

from typing import Any

from ninja import Field, Router, Schema

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request, base_url
from tasks.api.reading import next_url, only_parameters
from tasks.api.schemas import Body, ById, Done, PageSize, Repeatable, time_text
from tasks.queries.access import people_within, tokens_within
from tasks.queries.audit import AuditFilters
from tasks.rules.units import to_time
from tasks.services import people, tokens

router = Router(auth=Needs("admin"), tags=["Access"])


class Access(Schema):
    role: str = Field(description="viewer, operator or admin; for a token also ingest or ask.")
    agents: list[str] | None = Field(max_length=10_000, description="Null is every agent, later ones too.")


class NewToken(Access, Repeatable):
    name: str


class Rotation(ById, Repeatable):
    graceSeconds: int = Field(0, description="How long the old token goes on working.")


class MadeToken(Done):
    token: str | None = Field(description="Shown only this once. Null on a repeat.")


class KnownToken(Access):
    id: int
    name: str
    ending: str = Field(description="Its last characters.")
    createdAt: str
    lastUsedAt: str | None
    endsAt: str | None


class KnownTokens(Schema):
    tokens: list[KnownToken]


class NewPerson(Access, Body):
    name: str


class AccessChange(Access, ById):
    pass


class ChangedAccess(Done):
    linkEnded: bool = Field(description="Whether their unused sign-in link was ended, as giving them more agents does.")


class LinkRequest(ById, Repeatable):
    pass


class MadeLink(Done):
    id: int = Field(description="The person's.")
    link: str | None = Field(description="A one-time sign-in link, shown only this once. Null on a repeat.")


class KnownPerson(Access):
    id: int
    name: str
    revoked: bool
    lastSignInAt: str | None


class KnownPeople(Schema):
    people: list[KnownPerson]


class AuditLine(Schema):
    time: str
    actor: str
    actorKey: str
    action: str
    subject: str
    detail: str


class AuditPage(Schema):
    entries: list[AuditLine]
    next: str | None


@router.get("tokens", response={200: KnownTokens, **errors()})
def list_tokens(request: Request) -> dict[str, Any]:
    """The tokens that work, and reach no further than the caller."""
    return {
        "tokens": [
            {field: getattr(token, field) for field in ("id", "name", "role", "agents", "ending")}
            | {
                "createdAt": time_text(token.created_at),
                "lastUsedAt": time_text(token.used_at),
                "endsAt": time_text(token.ends_at),
            }
            for token in tokens_within(request.principal)
        ]
    }


@router.post("tokens", response={200: MadeToken, **errors()})
def add_token(request: Request, given: NewToken) -> MadeToken:
    token = tokens.add(request.principal, given.name, given.role, given.agents, given.requestId)
    return MadeToken(repeat=token is None, token=token)


@router.post("tokens/rotate", response={200: MadeToken, **errors(404)})
def rotate_token(request: Request, given: Rotation) -> MadeToken:
    token = tokens.rotate(request.principal, given.id, given.graceSeconds, given.requestId)
    return MadeToken(repeat=token is None, token=token)


@router.post("tokens/revoke", response={200: Done, **errors(404)})
def revoke_token(request: Request, given: ById) -> Done:
    return Done(repeat=not tokens.revoke(request.principal, given.id))


@router.get("people", response={200: KnownPeople, **errors()})
def list_people(request: Request) -> dict[str, Any]:
    return {
        "people": [
            {
                "id": person.pk,
                "name": person.user.username,
                "role": person.role,
                "agents": person.agents,
                "revoked": not person.user.is_active,
                "lastSignInAt": person.user.last_login and time_text(to_time(person.user.last_login)),
            }
            for person in people_within(request.principal)
        ]
    }


@router.post("people", response={200: MadeLink, **errors()})
def add_person(request: Request, given: NewPerson) -> MadeLink:
    person, link = people.invite(request.principal, given.name, given.role, given.agents, base_url(request))
    return MadeLink(repeat=link is None, id=person.pk, link=link)


@router.post("people/change", response={200: ChangedAccess, **errors(404)})
def change_person(request: Request, given: AccessChange) -> ChangedAccess:
    change = people.change_access(request.principal, given.id, given.role, given.agents)
    return ChangedAccess(repeat=not change.made, linkEnded=change.link_ended)


@router.post("people/revoke", response={200: Done, **errors(404)})
def revoke_person(request: Request, given: ById) -> Done:
    return Done(repeat=not people.revoke_access(request.principal, given.id))


@router.post("people/restore", response={200: MadeLink, **errors(404)})
def restore_person(request: Request, given: ById) -> MadeLink:
    link = people.restore_access(request.principal, given.id, base_url(request))
    return MadeLink(repeat=link is None, id=given.id, link=link)


@router.post("people/link", response={200: MadeLink, **errors(404, 409)})
def make_sign_in_link(request: Request, given: LinkRequest) -> MadeLink:
    """Ends any earlier link of theirs. 409 if their access is revoked."""
    link = people.make_link(request.principal, given.id, base_url(request), given.requestId)
    return MadeLink(repeat=link is None, id=given.id, link=link)


@router.get("audit", auth=Needs("admin", every_agent=True), response={200: AuditPage, **errors()})
def read_audit_log(
    request: Request,
    q: str = "",
    action: str = "",
    since: str = "",
    until: str = "",
    cursor: str = "",
    limit: PageSize = 100,
) -> dict[str, Any]:
    """Newest first. `since` and `until` are days in UTC, such as 2026-03-02, and both are included."""
    only_parameters(request, [*AuditFilters.base_fields, "cursor", "limit"])
    entries, older = AuditFilters(q=q, action=action, since=since, until=until).page(cursor, limit)
    lines = [vars(entry) | {"time": time_text(entry.at), "actorKey": entry.actor_key} for entry in entries]
    return {"entries": lines, "next": next_url(request, older)}
