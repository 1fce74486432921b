"""Reads an agent's card and chooses the interface to call, always at the origin that an administrator registered."""

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import httpx
from a2a.client.card_resolver import parse_agent_card
from a2a.types import AgentCard, AgentInterface
from google.protobuf.json_format import ParseError

from tasks.agents import addresses, tracing
from tasks.agents.auth import Auth
from tasks.agents.failures import Denied, Unreachable, quoted
from tasks.agents.http import OriginClient

JSONRPC, REST, GRPC = "JSONRPC", "HTTP+JSON", "GRPC"
_BUSY = (429, 502, 503, 504)
_EXTENSION = re.compile(r"[!-+\--~]{1,2000}")  # what fits in a header's list
_CARD_SECONDS = 8
_NEEDED = ("name", "url", "preferredTransport", "protocolVersion", "additionalInterfaces", "supportedInterfaces")


@dataclass(frozen=True)
class Interface:
    binding: str
    url: str
    advertised: str  # the URL as the card gives it
    legacy: bool  # protocol 0.3
    tenant: str
    extensions: tuple[str, ...]  # those that the card requires

    @property
    def headers(self) -> dict[str, str]:
        """An agent turns down every call that does not name its required extensions."""
        names = ["A2A-Extensions", "X-A2A-Extensions"] if self.legacy else ["A2A-Extensions"]
        return dict.fromkeys(names, ",".join(self.extensions)) if self.extensions else {}


class Found(NamedTuple):
    card: AgentCard
    url: str  # where it was read
    within: str = ""  # For a card from above the registered path: that path, which calls must not leave.

    def meanings(self, interface: AgentInterface) -> list[str]:
        return [url for url in addresses.meanings(interface.url, self.url) if addresses.is_under(url, self.within)]


async def fetch_card(url: str, origin: OriginClient, auth: Auth) -> Found:
    """The card at the registered URL, or one above it that names that URL as its own. Any other is another agent's."""
    own, statuses, other = addresses.own_cards(url), [], ""
    for candidate in [*own, *addresses.cards_above(url)]:
        status, found = await _fetch(candidate, origin, auth)
        statuses.append(status)
        if found is None:
            continue
        prefix = addresses.prefix_of(candidate if candidate in own else url)
        above = prefix.startswith(f"{addresses.prefix_of(found.url)}/")  # A redirect can lead upwards too.
        if candidate in own and not above:
            return found
        found = found._replace(within=prefix)
        if any(map(found.meanings, _over_http(found.card))):
            return found
        name = quoted(found.card.name)
        other = other or f" The card of {name}, at {_shown(found.url)}, does not name the registered URL."
    if denied := [status for status in statuses[: len(own)] if status in (401, 403)]:
        auth.renew()
        raise Denied(f"The agent does not show its card to the dashboard's credentials (HTTP {denied[0]}).")
    why = "what is there is not a card of its own" if statuses[0] == 200 else f"HTTP {statuses[0]}"
    raise Unreachable(
        f"No agent card was found at {_shown(own[0])} ({why}).{other}",
        "Register the agent's base URL, or the full URL of its card.",
    )


def choose_interface(found: Found, grpc_address: str) -> list[Interface]:
    """The interface to call, once for each URL that its address may mean."""
    card = found.card
    required = [each.uri for each in card.capabilities.extensions if each.required and _EXTENSION.fullmatch(each.uri)]
    extensions = tuple(dict.fromkeys(required))
    offered = sorted(card.supported_interfaces, key=_rank)
    grpc = [each for each in offered if _binding(each) == GRPC]
    if grpc_address:
        chosen = (grpc or offered)[0]
        advertised = chosen.url if grpc else grpc_address
        return [Interface(GRPC, grpc_address, advertised, _is_legacy(chosen), chosen.tenant, extensions)]
    http = _over_http(card)
    for each in http:
        if urls := found.meanings(each):
            return [Interface(_binding(each), url, each.url, _is_legacy(each), each.tenant, extensions) for url in urls]
    if http:
        raise Unreachable(
            f"The card sends calls to {quoted(http[0].url)}, which is not the registered origin.",
            "If you trust that address, register it as the agent's URL. Otherwise correct the URL in the card.",
        )
    if grpc:
        raise Unreachable(
            f"The card offers only gRPC, at {quoted(grpc[0].url)}, and no gRPC address is approved.",
            "If you trust that address, enter it as the agent's gRPC address.",
        )
    raise Unreachable("The card offers none of JSON-RPC, REST and gRPC.", "Have the agent serve one of them.")


async def check_unclaimed(url: str, found: Found, origin: OriginClient, auth: Auth) -> None:
    """Before calling a URL outside the card's prefix: raises if the agent at the host's root is called there."""
    for candidate in addresses.root_cards(found.url):
        root = (await _fetch(candidate, origin, auth))[1]
        if root is None or root.card.name == found.card.name:
            continue
        paths = [addresses.path_of(meant) for each in _over_http(root.card) for meant in root.meanings(each)]
        if addresses.path_of(url) in paths:
            raise Unreachable(
                f"The card sends calls to {quoted(_shown(url))}, the address of {quoted(root.card.name)}.",
                "Put the agent's outer address, with the proxy's prefix, in its card.",
            )


def key_place(card: AgentCard) -> tuple[str, str] | None:
    """Where the card wants an API key: in a header, the query or a cookie, and under which name."""
    for scheme in card.security_schemes.values():
        key = scheme.api_key_security_scheme
        if re.fullmatch(r"[\w.-]+", key.name, re.ASCII):
            return key.location.lower() or "header", key.name
    return None


async def _fetch(url: str, origin: OriginClient, auth: Auth) -> tuple[int, Found | None]:
    request = await auth.sign(httpx.Request("GET", url, headers={"A2A-Version": "1.0"} | tracing.unsampled()))
    status, body = await origin.fetch(request, _CARD_SECONDS)
    if status in _BUSY:  # That says nothing of where the card is.
        origin.pause.check()
        raise Unreachable(f"The agent's card cannot be read at present (HTTP {status}).")
    card = _read(body) if status == 200 else None
    read_at = str(httpx.URL(url).copy_with(raw_path=request.url.raw_path.partition(b"?")[0]))  # after any redirect
    return status, Found(card, read_at) if card else None


def _shown(url: str) -> str:
    """Without the query, which can hold a key."""
    return url.partition("?")[0]


def _read(body: bytes) -> AgentCard | None:
    """Only what is used is parsed, so that a fault elsewhere in a card costs nothing."""
    try:
        document = json.loads(body)
        needed: dict[str, Any] = {key: document[key] for key in _NEEDED if document.get(key) is not None}
    except (ValueError, RecursionError, AttributeError):
        return None
    for optional in (("capabilities", "securitySchemes"), ("capabilities",), ()):
        try:
            card = parse_agent_card(needed | {key: document[key] for key in optional if document.get(key)})
        except (ParseError, ValueError, TypeError, RecursionError):
            continue
        return card if card.supported_interfaces else None
    return None


def _binding(interface: AgentInterface) -> str:
    name = interface.protocol_binding.upper().replace("-", "")
    return {"": JSONRPC, "REST": REST}.get(name, name)


def _is_legacy(interface: AgentInterface) -> bool:
    return interface.protocol_version.startswith("0.")


def _over_http(card: AgentCard) -> list[AgentInterface]:
    return sorted((each for each in card.supported_interfaces if _binding(each) in (JSONRPC, REST)), key=_rank)


def _rank(interface: AgentInterface) -> tuple[bool, bool, bool]:
    """The card's order holds, except where it would lose something: 0.3 lists no tasks, and its REST no references."""
    unknown = interface.protocol_version.partition(".")[0] not in ("", "0", "1")
    return unknown, _is_legacy(interface), _is_legacy(interface) and _binding(interface) == REST
