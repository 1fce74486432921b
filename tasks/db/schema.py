"""Creating and migrating the database, safely when several processes start at once."""

import os
import pkgutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.recorder import MigrationRecorder
from filelock import FileLock

_ADVISORY_LOCK = int.from_bytes(b"taskwake")
OLDEST_SQLITE = (3, 33)  # for UPDATE ... FROM
_SQLITE_EXTENSIONS = {"JSON": "SELECT json(1)", "FTS5": "CREATE VIRTUAL TABLE probe USING fts5(text)"}


class Unusable(Exception):
    """The database cannot be used. The text says why, and what to do."""


def prepare() -> None:
    if connection.vendor == "sqlite":
        _check_sqlite()
    with _sqlite_lock() if connection.vendor == "sqlite" else _postgresql_lock():
        known, applied = _known_migrations(), set(MigrationRecorder(connection).applied_migrations())
        if any(app == "tasks" for app, _ in applied - known):
            raise Unusable("The database was written by a newer release of Taskwake. Upgrade this one.")
        if known - applied:
            call_command("migrate", verbosity=0, skip_checks=True)


def _check_sqlite() -> None:
    """Otherwise the lack would show only when some later event or page needs it."""
    remedy = "Use a Python with a newer SQLite, or set TASKWAKE_DATABASE_URL to a PostgreSQL database."
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        oldest, found = (".".join(map(str, version)) for version in (OLDEST_SQLITE, sqlite3.sqlite_version_info))
        raise Unusable(f"Taskwake needs SQLite {oldest} or later, and this Python has {found}. {remedy}")
    with closing(sqlite3.connect(":memory:")) as probe:
        for name, statement in _SQLITE_EXTENSIONS.items():
            try:
                probe.execute(statement)
            except sqlite3.OperationalError:
                raise Unusable(f"This Python's SQLite was built without {name}. {remedy}") from None


def _known_migrations() -> set[tuple[str, str]]:
    """By file name, since loading them would slow down every command."""
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        if (package := find_spec(f"{app.name}.migrations"))
        for module in pkgutil.iter_modules(package.submodule_search_locations)
    }


@contextmanager
def _sqlite_lock() -> Iterator[None]:
    """Held for the first connection too: SQLite does not wait for its turn to switch a new file to WAL."""
    path = Path(connection.settings_dict["NAME"])
    try:
        with FileLock(f"{path}.lock"):
            with suppress(FileExistsError):  # Closing a file that SQLite has open would drop its locks.
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            yield
    except (OSError, DatabaseError) as error:
        raise Unusable(f"Cannot use the database {path}: {error}") from error


@contextmanager
def _postgresql_lock() -> Iterator[None]:
    """On a connection of its own, which also tells why it failed. The pool would only time out."""
    import psycopg  # Slow to load, and SQLite does not need it.

    parameters = connection.get_connection_params()
    try:
        try:
            session = psycopg.connect(**parameters, autocommit=True)
        except psycopg.OperationalError as error:
            if f'database "{parameters["dbname"]}" does not exist' not in str(error):
                raise
            create = psycopg.sql.SQL("CREATE DATABASE {} ENCODING 'UTF8' TEMPLATE template0")
            maintenance: dict[str, Any] = {**parameters, "dbname": "postgres"}
            with (
                psycopg.connect(**maintenance, autocommit=True) as server,
                suppress(psycopg.errors.DuplicateDatabase, psycopg.errors.UniqueViolation),
            ):
                server.execute(create.format(psycopg.sql.Identifier(parameters["dbname"])))
            session = psycopg.connect(**parameters, autocommit=True)
        with session:
            session.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
            yield
    except (psycopg.Error, DatabaseError) as error:
        cause = str(error).partition("\n")[0]
        raise Unusable(f"Cannot use the database that TASKWAKE_DATABASE_URL names: {cause}") from error


def ping() -> None:
    """Raises unless the database answers."""
    MigrationRecorder(connection).migration_qs.exists()
