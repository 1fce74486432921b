"""System checks. Each names its remedy. `serve` prints those that apply to it, and `check` the rest."""

import ipaddress
import os
from collections.abc import Collection, Iterator
from typing import Any

from django.conf import settings
from django.core.checks import Warning

from dashboard import environment
from dashboard.roles import ROLES, WEB

_USE_TLS = "Put a TLS proxy in front, and set TASKWAKE_PUBLIC_URL to its https:// address."


def about_settings(**kwargs: Any) -> list[Warning]:
    return list(_about_settings())


def _about_settings() -> Iterator[Warning]:
    secret = settings.DATA_DIR / "secret"
    if os.name == "posix" and secret.exists() and secret.stat().st_mode & 0o077:
        yield Warning(f"Other users can read {secret}.", hint=f"Run: chmod 600 {secret}", id="taskwake.W001")
    if len(settings.SECRET_KEY) < 32:
        yield Warning(
            "TASKWAKE_SECRET_KEY is short enough to guess.",
            hint="Set it to the output of: openssl rand -hex 32",
            id="taskwake.W002",
        )
    if settings.REDIS_URL and "sqlite" in settings.DATABASES["default"]["ENGINE"]:
        yield Warning(
            "Redis is set for several processes, but SQLite lets only one of them write at a time.",
            hint="Set TASKWAKE_DATABASE_URL to a PostgreSQL database.",
            id="taskwake.W003",
        )
    if settings.REDIS_URL and not environment.text("SECRET_KEY"):
        yield Warning(
            "Processes with another data folder will have another secret, and cannot read sign-ins or credentials.",
            hint=f"Give each of them the content of {secret} as TASKWAKE_SECRET_KEY.",
            id="taskwake.W004",
        )


def about_deployment(**kwargs: Any) -> list[Warning]:
    if settings.BEHIND_TLS:
        return []
    return [Warning("Tokens and passwords would cross the network unencrypted.", hint=_USE_TLS, id="taskwake.W005")]


def about_serving(host: str, roles: Collection[str]) -> Iterator[Warning]:
    yield from _about_settings()
    if not _is_loopback(host):
        yield from about_deployment()
        if WEB in roles and not settings.PUBLIC_URL and not environment.words("ALLOWED_HOSTS"):
            yield Warning(
                "Pages are served only to those who ask for localhost.",
                hint="Set TASKWAKE_PUBLIC_URL to the address that people use, or list names in TASKWAKE_ALLOWED_HOSTS.",
                id="taskwake.W006",
            )
    if set(roles) != set(ROLES) and not settings.REDIS_URL:
        yield Warning(
            "Pages will show what other processes store only at their next periodic check.",
            hint="Set TASKWAKE_REDIS_URL in every process.",
            id="taskwake.W007",
        )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
