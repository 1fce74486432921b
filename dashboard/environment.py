"""Reading settings from the environment. A bad value is refused by the name of its variable."""

import dataclasses
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
import platformdirs

from tasks import secret_file
from tasks.wire.limits import Limits

_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",
    "journal_size_limit=67108864",
    "secure_delete=ON",  # Erased content must not linger in freed space, whenever that was freed.
)


class BadSetting(Exception):
    """Not ImproperlyConfigured, which Django's command line swallows before it reports an unknown command."""


def text(name: str, default: str = "") -> str:
    return os.environ.get(f"TASKWAKE_{name}", "").strip() or default


def words(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def number(name: str, default: int, least: int = 1) -> int:
    value = text(name, str(default))
    with suppress(ValueError):
        if int(value) >= least:
            return int(value)
    raise BadSetting(f"TASKWAKE_{name} must be a whole number of at least {least}, not {value!r}.")


def choice(name: str, *choices: str) -> str:
    """One of `choices`, the first unless set."""
    value = text(name, choices[0]).lower()
    if value not in choices:
        raise BadSetting(f"TASKWAKE_{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def url(name: str, *schemes: str) -> str:
    value = text(name)
    try:
        parts = urlsplit(value)
        sound = parts.scheme in schemes and parts.port != 0
    except ValueError:
        sound = False
    if value and not sound:  # The value is not repeated: it may hold a password.
        starts = " or ".join(f"{scheme}://" for scheme in schemes)
        raise BadSetting(f"TASKWAKE_{name} must be a URL that starts with {starts}, with any password percent-encoded.")
    return value


def public_url() -> str:
    value = url("PUBLIC_URL", "https", "http").rstrip("/")
    parts = urlsplit(value)
    if value and (not parts.hostname or parts.path or parts.query or parts.username):
        raise BadSetting("TASKWAKE_PUBLIC_URL must be a scheme and a host with no path: https://taskwake.example.com")
    return value.lower()


def trace_url() -> str:
    value = url("TRACE_URL", "https", "http")
    parts = urlsplit(value)
    if value and (not parts.hostname or "{traceId}" not in value or "{" in parts.netloc or "@" in parts.netloc):
        raise BadSetting(
            "TASKWAKE_TRACE_URL must have a host, no password, and {traceId} after the host: "
            "https://jaeger.example.com/trace/{traceId}"
        )
    return value


def limits() -> Limits:
    fields = dataclasses.asdict(Limits())
    return Limits(**{name: number(f"LIMIT_{name.upper()}", default) for name, default in fields.items()})


def data_dir() -> Path:
    folder = Path(text("DATA_DIR") or platformdirs.user_data_dir("taskwake")).expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadSetting(f"Cannot make the data folder {folder}: {error.strerror}. Set TASKWAKE_DATA_DIR.") from None
    return folder


def secret(path: Path) -> str:
    """The secret in `path`, made on first use. Processes that start together get the same one."""
    try:
        if not path.exists():
            # The link appears whole or not at all, and only the first one succeeds. The draft's mode is 0600.
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
                draft.write(secrets.token_hex(32))
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, path)
        value = path.read_text().strip()
    except OSError as error:
        raise BadSetting(f"Cannot keep a secret in {path}: {error.strerror}. Or set TASKWAKE_SECRET_KEY.") from None
    if not value:
        raise BadSetting(f"{path} is empty. Restore it, or delete it and enter the agents' credentials again.")
    return value


def old_secrets(path: Path | None) -> list[str]:
    """Keys from before a rotation. They still open what they signed or encrypted."""
    given = [key] if (key := text("SECRET_KEY_FALLBACK")) else []
    if path is None:
        return given
    try:
        return given + secret_file.previous_keys(path)
    except (OSError, ValueError) as error:
        raise BadSetting(f"Cannot read the old keys in {secret_file.previous_path(path)}: {error}.") from None


def database(folder: Path) -> dict[str, Any]:
    address = url("DATABASE_URL", "postgresql", "postgres", "sqlite")
    try:
        config: dict[str, Any] = dict(dj_database_url.parse(address)) if address else {}
    except ValueError:
        raise BadSetting("TASKWAKE_DATABASE_URL cannot be read. Is its password percent-encoded?") from None
    if address.startswith("postgres"):
        if not config["NAME"]:
            raise BadSetting("TASKWAKE_DATABASE_URL must end in the name of a database.")
        pool = {"min_size": 2, "max_size": number("DATABASE_POOL", 20, least=10), "timeout": 5}
        pool["reconnect_timeout"] = 2  # Then the next query tries afresh, where the pool would back off for minutes.
        options = {"connect_timeout": 5, "application_name": "taskwake", **config.get("OPTIONS", {}), "pool": pool}
        return {**config, "ENGINE": "tasks.db.postgresql", "OPTIONS": options}
    if config.get("NAME") == ":memory:":
        raise BadSetting("TASKWAKE_DATABASE_URL must name a file: sqlite:////path/to/taskwake.sqlite3")
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": config.get("NAME") or folder / "taskwake.sqlite3",
        "OPTIONS": {
            "init_command": "; ".join(f"PRAGMA {pragma}" for pragma in _PRAGMAS),
            "transaction_mode": "IMMEDIATE",  # A reader that starts to write cannot wait for the lock.
            "timeout": 30,
        },
    }
