"""`serve`, from its first start to its last answer."""

import json
import re
import signal
import sqlite3
import stat
from contextlib import closing, suppress

import pytest
from websockets.exceptions import ConnectionClosed

from tests.support import events as ev
from tests.support.scratch import free_port
from tests.support.server import Server

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def real_starts(monkeypatch):
    monkeypatch.setattr(Server, "forked", False)


def test_a_first_start_prints_a_link_that_signs_in(install):
    server = install(empty=True, TASKWAKE_LOG_LEVEL="debug", TASKWAKE_LOG_FORMAT="json").start()
    assert server.http.get("/").status_code == 302
    link = re.search(r"http://\S+/login/(\S+)", server.log)
    assert server.http.get(link[0], follow_redirects=True).url.path == "/"
    assert server.stop(signal.SIGINT) == 0

    logged = [json.loads(line) for line in server.log.splitlines() if line.startswith("{")]
    assert "/login/[hidden]" in [line.get("path") for line in logged]
    assert link[1] not in json.dumps(logged)
    assert server.start().log.count("Sign in") == 1


def test_login_link_finds_the_port_of_a_server_for_as_long_as_it_runs(install):
    server = install()
    server.forked = True
    assert server.start().run("login-link").stdout.startswith(f"{server.url}/login/")
    server.kill()
    guessed = server.run("login-link")
    assert guessed.stdout.startswith("http://127.0.0.1:8000/login/") and "No server is running" in guessed.stderr


def test_a_taken_port_is_named(install, server):
    result = install(beside=server).run("serve", "--port", server.port, check=False)
    assert result.returncode == 1
    assert f"Port {server.port} is in use" in result.stderr and "Traceback" not in result.stderr


def test_processes_that_start_at_once_share_one_new_database(install):
    first = install(empty=True)
    servers = [first, install(beside=first), install(beside=first)]
    for server in servers:
        server.start(wait=False)
    for server in servers:
        server.wait().send(ev.spend("t", "1"))
    assert first.task("worker", "t")["spend"][0]["total"] == "3"
    assert not any("Traceback" in server.log for server in servers)


def test_sigterm_answers_all_that_it_stored(install):
    server = install().start()
    answered = 0
    with server.socket(server.add_agent("worker"), max_queue=None) as socket:
        for number in range(60):
            socket.send(json.dumps({"batch": number, "events": [ev.spend("t", "1")] * 200}))
        answered += json.loads(socket.recv(60))["accepted"]
        assert server.stop() == 0
        with suppress(ConnectionClosed):
            while True:
                answered += json.loads(socket.recv(60))["accepted"]
        assert socket.close_code == 1012
    assert server.report()[0]["spend"][0]["total"] == str(answered)
    assert "Traceback" not in server.log


def test_the_secret_and_the_database_are_private_and_a_newer_database_is_left_alone(tmp_path):
    server = Server(tmp_path)
    server.report()
    assert [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("secret", "taskwake.sqlite3")] == [0o600] * 2
    with closing(sqlite3.connect(tmp_path / "taskwake.sqlite3")) as database, database:
        database.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('tasks', '9999', '2030-01-01')")
    assert "newer release" in server.run("report", check=False).stderr


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "taskwake.sqlite3").write_text("not a database " * 100)
    stderr = Server(tmp_path).run("report", check=False).stderr
    assert "taskwake.sqlite3: file is not a database" in stderr and "Traceback" not in stderr


def test_an_absent_postgresql_is_named_without_its_password(tmp_path):
    url = f"postgresql://taskwake:hunter2@127.0.0.1:{free_port()}/taskwake"
    stderr = Server(tmp_path, TASKWAKE_DATABASE_URL=url).run("report", check=False).stderr
    assert "TASKWAKE_DATABASE_URL" in stderr and "refused" in stderr
    assert "hunter2" not in stderr and "Traceback" not in stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TASKWAKE_LIMIT_BYTES", "16MB"),
        ("TASKWAKE_DATABASE_URL", "mysql://user:hunter2@localhost/db"),
        ("TASKWAKE_PUBLIC_URL", "taskwake.example.com"),
        ("TASKWAKE_DATA_DIR", __file__),
    ],
)
def test_a_bad_setting_is_one_line_that_names_it(tmp_path, name, value):
    result = Server(tmp_path, **{name: value}).run("report", check=False)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and name in line and "hunter2" not in line
