"""Reads an agent's card and chooses the interface to call, always at the origin that an administrator registered."""

import ipaddress
import json
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

import httpx
from a2a.client.card_resolver import parse_agent_card
from a2a.types import AgentCard, AgentInterface
from google.protobuf.json_format import ParseError

from tasks.agents import tracing
from tasks.agents.auth import Auth
from tasks.agents.failures import Denied, Unreachable, quoted
from tasks.agents.http import OriginClient
from tasks.rules.origins import PORTS

JSONRPC, REST, GRPC = "JSONRPC", "HTTP+JSON", "GRPC"
_CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")
_CARD_SECONDS = 8
_NEEDED = ("name", "url", "preferredTransport", "protocolVersion", "additionalInterfaces", "supportedInterfaces")


@dataclass(frozen=True)
class Interface:
    binding: str
    url: str
    advertised: str  # the URL as the card gives it
    legacy: bool  # protocol 0.3
    tenant: str


async def fetch_card(url: str, origin: OriginClient, auth: Auth) -> AgentCard:
    statuses = []
    for candidate in card_urls(url):
        request = await auth.sign(httpx.Request("GET", candidate, headers={"A2A-Version": "1.0"} | tracing.unsampled()))
        status, body = await origin.fetch(request, _CARD_SECONDS)
        if status == 200 and (card := _read(body)):
            return card
        statuses.append(status)
    if statuses[0] in (401, 403):
        auth.renew()
        raise Denied(f"The agent does not show its card to the dashboard's credentials (HTTP {statuses[0]}).")
    found = "what is there is not a card" if statuses[0] == 200 else f"HTTP {statuses[0]}"
    raise Unreachable(
        f"No agent card was found at {card_urls(url)[0].partition('?')[0]} ({found}).",
        "Register the agent's base URL, or the full URL of its card.",
    )


def choose_interface(card: AgentCard, url: str, grpc_address: str) -> Interface:
    offered = sorted(card.supported_interfaces, key=lambda each: (_is_legacy(each), _binding(each) != JSONRPC))
    grpc = [each for each in offered if _binding(each) == GRPC]
    if grpc_address:
        chosen = (grpc or offered)[0]
        return Interface(GRPC, grpc_address, chosen.url if grpc else grpc_address, _is_legacy(chosen), chosen.tenant)
    http = [each for each in offered if _binding(each) in (JSONRPC, REST)]
    for each in http:
        if pinned := pin(each.url, url):
            return Interface(_binding(each), pinned, each.url, _is_legacy(each), each.tenant)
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


def key_place(card: AgentCard) -> tuple[str, str] | None:
    """Where the card wants an API key: in a header, the query or a cookie, and under which name."""
    for scheme in card.security_schemes.values():
        key = scheme.api_key_security_scheme
        if re.fullmatch(r"[\w.-]+", key.name, re.ASCII):
            return key.location.lower() or "header", key.name
    return None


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


def card_urls(registered: str) -> list[str]:
    """Where to look for the card, in order. People register a base URL, an endpoint, or the card itself."""
    parts = urlsplit(registered)._replace(fragment="")
    if parts.path.endswith(".json"):
        return [parts.geturl()]
    bases = dict.fromkeys([parts.path.rstrip("/"), ""])
    below = [parts._replace(path=base + path).geturl() for base in bases for path in _CARD_PATHS]
    return [*below[:2], parts.geturl(), *below[2:]]


def pin(advertised: str, registered: str) -> str | None:
    """The URL to call for one that a card gives, or None when the card means another machine.

    Behind a proxy or in a container an agent does not know its outer address, so only its path is taken.
    """
    try:
        parts = urlsplit(urljoin(registered, advertised))
    except ValueError:
        return None
    home = urlsplit(registered)
    if parts.scheme not in PORTS or not (parts.hostname == home.hostname or _is_loopback(parts.hostname or "")):
        return None
    return parts._replace(scheme=home.scheme, netloc=home.netloc, fragment="").geturl()


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
