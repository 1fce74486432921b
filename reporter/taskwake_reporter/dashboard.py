"""The dashboard's URL and token."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Dashboard:
    url: str
    token: str = field(repr=False)

    @classmethod
    def given(cls, url: str | None = None, token: str | None = None, variable: str = "TASKWAKE_TOKEN") -> "Dashboard":
        """What is not given is read from the environment."""
        return cls((url or os.environ.get("TASKWAKE_URL", "")).strip(), (token or os.environ.get(variable, "")).strip())

    def is_same(self, other: "Dashboard") -> bool:
        """By the token alone: it belongs to one dashboard, whose address has many spellings."""
        return self.token == other.token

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
