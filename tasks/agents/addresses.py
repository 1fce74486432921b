"""Where an agent's card may be, and which URLs an address in a card may mean. All are at the registered origin."""

import ipaddress
from urllib.parse import urljoin, urlsplit

from tasks.rules.origins import PORTS, origin_of

_WELL_KNOWN = "/.well-known/"
_CARD_NAMES = ("agent-card.json", "agent.json")
_MOST_SEGMENTS = 4  # of a prefix, that a proxy may have passed on


def own_cards(registered: str) -> list[str]:
    """Where the card of this very address is. People register a base URL, an endpoint, or the card itself."""
    itself = urlsplit(registered)._replace(fragment="").geturl()
    return [itself] if path_of(registered).endswith(".json") else [*_cards_at(registered, path_of(registered)), itself]


def cards_above(registered: str) -> list[str]:
    """Where the card of an endpoint may be. These can as well be the cards of other agents."""
    path = path_of(registered)
    if not path or path.endswith(".json"):
        return []
    return [url for base in dict.fromkeys([path.rpartition("/")[0], ""]) for url in _cards_at(registered, base)]


def root_cards(registered: str) -> list[str]:
    return _cards_at(registered, "")


def prefix_of(card_url: str) -> str:
    """The path under which the agent of this card is served."""
    path = path_of(card_url)
    if _WELL_KNOWN in path:
        return path.rpartition(_WELL_KNOWN)[0]
    return path.rpartition("/")[0] if path.endswith(".json") else path


def path_of(url: str) -> str:
    return urlsplit(url).path.rstrip("/")


def is_under(url: str, prefix: str) -> bool:
    return f"{path_of(url)}/".startswith(f"{prefix}/")


def meanings(advertised: str, card_url: str) -> list[str]:
    """The URLs that an address in a card may mean, the likeliest first. There are none if it means another machine.

    A proxy may strip all or part of the card's prefix, and the agent then leaves that part out of its own address.
    Only the last of them can be outside the prefix.
    """
    if (pinned := pin(advertised, card_url)) is None:
        return []
    prefix, parts = prefix_of(card_url), urlsplit(pinned)
    if is_under(pinned, prefix) and origin_of(urljoin(card_url, advertised)) == origin_of(card_url):
        return [pinned]
    stripped = [prefix[:at] for at, mark in enumerate(prefix) if mark == "/" and is_under(pinned, prefix[at:])]
    inside = [parts._replace(path=outer + parts.path).geturl() for outer in [*stripped[:_MOST_SEGMENTS], prefix]]
    return list(dict.fromkeys([*inside, pinned]))


def pin(advertised: str, registered: str) -> str | None:
    """A card's URL at the registered origin, or None when the card means another machine.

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


def redirected(url: str, location: str) -> str:
    """Where a redirect leads. One that only adds or removes a final slash keeps the prefix that a proxy stripped."""
    asked, target = urlsplit(url), urlsplit(urljoin(url, location))
    path, inner = asked.path.rstrip("/"), target.path.rstrip("/")
    if inner and path.endswith(inner) and asked.path.endswith("/") != target.path.endswith("/"):
        target = target._replace(path=path.removesuffix(inner) + target.path)
    return target.geturl()


def _cards_at(registered: str, base: str) -> list[str]:
    parts = urlsplit(registered)
    return [parts._replace(path=base + _WELL_KNOWN + name, fragment="").geturl() for name in _CARD_NAMES]


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
