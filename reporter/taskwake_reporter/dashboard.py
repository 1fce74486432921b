"""The dashboard's URL and token."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Dashboard:
    url: str
    token: str = field(repr=False)

    @property
    def problem(self) -> str | None:
        """Why no request can be made, in words that repeat neither value: either may hold a secret."""
        try:
            parts = urlsplit(self.url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
        except ValueError:
            usable = False
        if not usable:
            return "the dashboard's URL must look like http://127.0.0.1:8000"
        if not self.token:
            return "there is no token"
        if not (self.token.isascii() and self.token.isprintable()):
            return "the token holds characters that no token has"
        return None

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}

    @property
    def is_local(self) -> bool:
        """A proxy named in the environment could not reach this machine's loopback."""
        return urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1")

    @property
    def socket_url(self) -> str:
        return f"ws{self.url[4:].rstrip('/')}/ws/v1/events"
