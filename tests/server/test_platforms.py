"""What Taskwake cannot run on is said before anything is done."""

import sqlite3
import sys

import psycopg
import pytest
from django.core.management import CommandError, call_command, load_command_class
from django.db import connection

from tasks.db import schema
from tasks.models.alerts import Alert, Delivery, Destination
from tasks.services import alerts
from tests.support import events as ev
from tests.support.server import Server
from tests.support.waiting import wait_for


@pytest.mark.parametrize("name", ["serve", "demo"])
def test_windows_is_refused_with_what_to_use(monkeypatch, name):
    command = load_command_class("dashboard", name)
    with monkeypatch.context() as patch, pytest.raises(CommandError, match="Run it in WSL"):
        patch.setattr(sys, "platform", "win32")
        call_command(command)


def test_an_old_sqlite_is_refused_with_both_versions(monkeypatch):
    monkeypatch.setattr(connection, "vendor", "sqlite")
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(CommandError, match=r"needs SQLite 3\.33 or later, and this Python has 3\.31\.1.*PostgreSQL"):
        call_command("serve")


def test_a_missing_extension_of_sqlite_is_named(monkeypatch):
    monkeypatch.setattr(connection, "vendor", "sqlite")
    monkeypatch.setitem(schema._SQLITE_EXTENSIONS, "FTS9", "CREATE VIRTUAL TABLE other USING fts9(text)")
    with pytest.raises(CommandError, match="built without FTS9"):
        call_command("report")


@pytest.mark.django_db
def test_an_alert_is_queued_where_an_insert_returns_no_keys(monkeypatch):
    """As before SQLite 3.35."""
    monkeypatch.setattr(type(connection.features), "can_return_rows_from_bulk_insert", False)
    Destination.objects.create(name="Pager", webhook=True, secrets="", kinds=["spend"], base_url="")
    alerts.store([Alert(incident="one", kind="spend", title="", text="", at=0)])
    assert Delivery.objects.get().alert.incident == "one"


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_postgresql_in_another_encoding_opens_and_is_searched(postgres, tmp_path, encoding):
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as session:
        session.execute(f"CREATE DATABASE {encoding} ENCODING '{encoding}' TEMPLATE template0")
    with Server(tmp_path, TASKWAKE_DATABASE_URL=postgres.url(encoding.lower())) as server:
        server.send(ev.task("trip-17", text="Voilà Zürich"), ev.effect("trip-17", key="fare-9", description="Zürich"))
        for word in ("zürich", "voilà", "tr…17"):
            assert "trip-17" in server.get(f"/tasks?q={word}").text
        wait_for(lambda: "fare-9" in server.get("/effects?q=zürich").text, "the effect")
