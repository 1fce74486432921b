"""A copy of a running SQLite database, and its way back into either kind of database."""

import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from tasks.db.sql import Columns, execute, postgres
from tasks.models.access import AuditEntry, LoginLink, Person, SignInTry
from tasks.models.log import EventRow
from tasks.models.outbox import Lease
from tasks.queries.access import first_start
from tasks.rules.access import Principal
from tasks.rules.refusals import Refused
from tasks.services import audit, dispatch

_SOURCE = "backup"
_ROWS = 256
_MADE_BY_A_START = (User, Person, LoginLink, SignInTry, AuditEntry)  # before anyone has signed in


def back_up(principal: Principal, target: Path) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    principal.require("admin", every_agent=True)
    if postgres():
        raise Refused("This installation is on PostgreSQL. Back it up with pg_dump.")
    if target.exists():
        raise Refused(f"{target} exists already. Name a new file.")
    connection.ensure_connection()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, "draft")
            _copy_file(connection.connection, draft)
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.rename(target)
    except (OSError, sqlite3.Error) as error:
        raise Refused(f"Cannot write {target}: {getattr(error, 'strerror', error)}.") from None
    audit.log(principal, "backup", target.name)


def restore(principal: Principal, source: Path, progress: Callable[[int], None]) -> int:
    """Fill this installation's empty database from a SQLite file. Returns the number of events."""
    principal.require("admin", every_agent=True)
    models: list[type[Model]] = [
        User,
        *(model for model in apps.get_app_config("tasks").get_models() if model is not Lease),
    ]
    used = any(model._default_manager.exists() for model in models if model not in _MADE_BY_A_START)
    if used or not first_start():
        raise Refused("This database is in use. Restore into a new data folder or an empty database.")
    with _migrated(source), transaction.atomic():
        for model in reversed(models):
            execute(f'DELETE FROM "{model._meta.db_table}"')
        for model in models:
            _copy_table(model, progress)
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            execute(statement)
        dispatch.abandon("Restored from a backup.")  # The installation that was copied may have sent them since.
        audit.log(principal, "restore", source.name)
    return EventRow.objects.count()


def _copy_file(database: sqlite3.Connection, target: Path) -> None:
    target.touch(mode=0o600)
    with closing(sqlite3.connect(target)) as copy:
        database.backup(copy)  # In one step, so it is of one moment. Writers go on in the write-ahead log.
        copy.execute("PRAGMA journal_mode = DELETE")


@contextmanager
def _migrated(source: Path) -> Iterator[None]:
    """A scratch copy of the file, brought up to this release, as the database `_SOURCE`."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "copy.sqlite3")
        try:
            with closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=ro", uri=True)) as database:
                applied = set(database.execute("SELECT app, name FROM django_migrations WHERE app = 'tasks'"))
                [(verdict,), *_] = database.execute("PRAGMA quick_check")
                _copy_file(database, copy)
        except sqlite3.Error as error:
            raise Refused(f"{source} cannot be read as a Taskwake database: {error}.") from None
        if not applied or verdict != "ok":
            raise Refused(f"{source} is damaged, or is not a Taskwake database.")
        if applied - MigrationLoader(None).disk_migrations.keys():
            raise Refused(f"{source} was made by a later release. Upgrade Taskwake first.")
        wanted = {"default": {}, _SOURCE: {"ENGINE": "django.db.backends.sqlite3", "NAME": copy}}
        connections.settings[_SOURCE] = connections.configure_settings(wanted)[_SOURCE]  # type: ignore[attr-defined]
        try:
            call_command("migrate", database=_SOURCE, verbosity=0, skip_checks=True)
            yield
        finally:
            connections[_SOURCE].close()
            del connections[_SOURCE], connections.settings[_SOURCE]


def _copy_table(model: type[Model], progress: Callable[[int], None]) -> None:
    fields = model._meta.concrete_fields
    columns, target = Columns(model, " ".join(str(field.column) for field in fields)), connections["default"]
    rows = (
        model._default_manager.using(_SOURCE).order_by("pk").values_list(*(f.attname for f in fields)).iterator(_ROWS)
    )
    while some := list(islice(rows, _ROWS)):
        columns.copy(
            [[f.get_db_prep_save(value, target) for f, value in zip(fields, row, strict=True)] for row in some]
        )
        progress(len(some))
