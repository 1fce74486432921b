"""Backup of a running installation, restore, and the move to PostgreSQL."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.faults.books import query
from tests.storage.test_repeated_snapshots import growing
from tests.support import events as ev
from tests.support.server import Server

pytestmark = pytest.mark.slow

CASES = sorted(map(str, (Path(__file__).parents[1] / "cases" / "core").glob("*.jsonl")))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """On SQLite, whatever the suite runs on, and backed up while events arrive."""
    file = tmp_path_factory.mktemp("backups") / "backup.sqlite3"
    with Server(tmp_path_factory.mktemp("data")) as server, ThreadPoolExecutor(1) as pool:
        server.run("ingest", *CASES)
        server.run("policy", "set", "translation", "bill")
        server.send(ev.task("busy"))
        server.token("viewer")
        backup = pool.submit(server.run, "backup", str(file))
        for _ in range(2000):
            server.send(ev.spend("busy", "1"), ev.chunk("busy", "x", "a", append=True))
            if backup.done():
                break
        backup.result()
        yield server, file


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_backup_is_restored_whole(original, database, tmp_path, request):
    server, file = original
    env = {"TASKWAKE_DATABASE_URL": request.getfixturevalue("postgres").new_url()} if database == "postgresql" else {}
    copy = Server(tmp_path, **env)
    copy.run("restore", str(file))
    [busy, *rest] = copy.report()
    assert rest == server.report()[1:]
    assert int(busy["spend"][0]["total"]) == busy["artifacts"][0]["bytes"]  # Of one moment: no batch is half there.
    with copy:
        copy.send(ev.task("new", references=["translation.translate"]), agent="newcomer")
        found = copy.get("/api/v1/tasks?q=doc5", token=server.token("viewer")).json()["tasks"]
        assert [task["taskId"] for task in found] == ["translation.translate"]
        assert len(copy.task("newcomer", "new")["warnings"]) == 1
    assert file.stat().st_mode & 0o077 == 0


def test_nothing_is_overwritten(original, install, tmp_path):
    server, file = original
    assert "exists already" in server.run("backup", str(file), check=False).stderr
    assert "This database is in use" in server.run("restore", str(file), check=False).stderr
    (tmp_path / "notes").write_text("Not a database, though long enough to be taken for one. " * 9)
    assert (
        "cannot be read as a Taskwake database" in install().run("restore", str(tmp_path / "notes"), check=False).stderr
    )


def test_settings_made_before_the_first_agent_are_not_overwritten(original, install):
    target = install()
    target.run("price", "set", "own-model", "--input", "1", "--output", "2")
    assert "This database is in use" in target.run("restore", str(original[1]), check=False).stderr


def test_a_database_that_was_only_started_counts_as_empty(original, install):
    with install() as target:
        target.login_link()
    assert "Restored" in target.run("restore", str(original[1])).stdout


def test_repeated_snapshots_are_restored_as_differences(tmp_path):
    server, copy, file = Server(tmp_path / "old"), Server(tmp_path / "new"), tmp_path / "backup.sqlite3"
    server.run("ingest", "--agent", "worker", "-", input="\n".join(map(json.dumps, growing(10))))
    server.run("backup", str(file))
    copy.run("restore", str(file))
    assert copy.run("export").stdout == server.run("export").stdout
    assert query(copy, "SELECT raw FROM event ORDER BY id") == query(server, "SELECT raw FROM event ORDER BY id")
