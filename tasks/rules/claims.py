"""What an OpenID Connect provider says about a person, read from its ID token and its userinfo answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

# Entra ID never sends the standard claim. Its optional xms_edov says that the address's domain has a verified owner.
_VERIFYING = ("email_verified", "xms_edov")
_NAMING = ("email", "preferred_username", "upn")


@dataclass(frozen=True)
class Claims:
    issuer: str
    subject: str
    names: tuple[str, ...]  # addresses and user names, the best first. Often the person chose them freely.
    verified: frozenset[bytes]  # mailboxes
    groups: frozenset[str] | None  # None if no list was sent
    groups_withheld: bool  # the provider has a list, and left it out

    def vouches_for(self, address: str) -> bool:
        return _mailbox(address) in self.verified


def read(id_token: Mapping[str, Any], userinfo: Mapping[str, Any], groups_claim: str) -> Claims:
    sources = (id_token, userinfo)
    names = [name for claim in _NAMING for source in sources if (name := _text(source, claim))]
    # A verdict is about the address beside it: the two sources may name different ones.
    verdicts = [(_mailbox(email), _verdict(source)) for source in sources if "@" in (email := _text(source, "email"))]
    denied = {mailbox for mailbox, verdict in verdicts if verdict is False}
    groups = next((source[groups_claim] for source in sources if source.get(groups_claim) is not None), None)
    return Claims(
        issuer=str(id_token["iss"]),
        subject=str(id_token["sub"]),
        names=tuple(dict.fromkeys(names)),
        verified=frozenset(mailbox for mailbox, verdict in verdicts if verdict) - denied,
        groups=None if groups is None else frozenset(map(str, groups if isinstance(groups, list) else [groups])),
        groups_withheld=groups is None and any(_withholds(source, groups_claim) for source in sources),
    )


def _text(source: Mapping[str, Any], claim: str) -> str:
    return value if isinstance(value := source.get(claim), str) else ""


def _mailbox(address: str) -> bytes:
    """An address that differs in more than the case of ASCII letters is another mailbox."""
    return address.encode(errors="surrogatepass").lower()


def _verdict(source: Mapping[str, Any]) -> bool | None:
    said = [source[claim] for claim in _VERIFYING if source.get(claim) is not None]
    return all(map(_is_true, said)) if said else None


def _withholds(source: Mapping[str, Any], claim: str) -> bool:
    """A distributed claim (OpenID Connect Core 5.6.2), which Entra ID sends for someone in over 200 groups."""
    elsewhere = source.get("_claim_names")
    if isinstance(elsewhere, dict) and claim in elsewhere:
        return True
    return claim == "groups" and _is_true(source.get("hasgroups"))


def _is_true(value: object) -> bool:
    return str(value).lower() in ("true", "1")
