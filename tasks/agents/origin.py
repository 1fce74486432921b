"""Which URLs may be called: those at the origin that an administrator registered, whatever a card or redirect says."""

import ipaddress
from urllib.parse import urljoin, urlsplit

from tasks.rules.origins import PORTS

_CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")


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
    if parts.scheme not in PORTS or not (parts.hostname == home.hostname or _means_itself(parts.hostname or "")):
        return None
    return parts._replace(scheme=home.scheme, netloc=home.netloc, fragment="").geturl()


def _means_itself(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
