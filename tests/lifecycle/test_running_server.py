"""The commands, beside a server that is running."""

import json

import pytest
from websockets.exceptions import ConnectionClosed

from tests.support import events as ev
from tests.support.server import Server


def test_a_socket_reports_through_a_rename_until_its_agent_is_removed(server):
    token = server.add_agent("typo")
    with server.socket(token) as socket:

        def rejected(*names):
            socket.send(json.dumps({"batch": 1, "events": [ev.spend("t", "1", agent=name) for name in names]}))
            return [event["index"] for event in json.loads(socket.recv(30))["rejected"]]

        assert rejected("typo") == []
        with server.socket(server.run("token", "add", "witness", "--role", "ingest").stdout.split()[-1]) as witness:
            server.run("agent", "rename", "typo", "writer")
            assert rejected("typo", "writer", None, "another") == [3]
            # Once this socket closes, the server has looked at every socket's token since the rename.
            server.run("token", "revoke", "witness")
            with pytest.raises(ConnectionClosed):
                witness.recv(30)
        assert rejected("typo", "writer", None, "another") == [3]
        assert [(task["agent"], task["spend"][0]["total"]) for task in server.report()] == [("writer", "7")]
        assert server.task("typo", "t")["agent"] == "writer"

        assert "retired" in server.run("agent", "remove", "writer").stderr
        with pytest.raises(ConnectionClosed, match="4401"):
            socket.recv(30)
    assert server.task("writer", "t")["spend"][0]["total"] == "7"
    assert "retired" in server.run("agent", "list").stdout
    server.send(ev.spend("t", "1"), agent="typo", token=server.add_agent("writer"))
    assert "retired" not in server.run("agent", "list").stdout


def test_a_backup_keeps_the_former_name(install, tmp_path):
    original, copy = Server(tmp_path / "data"), install()
    original.run("ingest", "--agent", "typo", "-", input=json.dumps(ev.task("t", "canceled", at=0)))
    original.run("agent", "rename", "typo", "writer")
    original.run("backup", tmp_path / "backup")
    copy.run("restore", tmp_path / "backup")
    copy.run("rebuild")
    assert copy.report() == original.report()
    copy.run("ingest", "--agent", "typo", "-", input=json.dumps(ev.spend("t", "1")))
    assert [(task["agent"], task["type"]) for task in copy.report()] == [("writer", "writer")]


def test_a_server_reads_credentials_through_a_rotation(server):
    def described():
        return server.get("/api/v1/agents/show?agent=guarded").json()["credentials"]

    server.add_agent("guarded", "--bearer-env", "TASKWAKE_TEST_TOKEN", env={"TASKWAKE_TEST_TOKEN": "s3cret"})
    assert "new key: 1." in server.run("rotate-secret").stdout
    assert described() == "Bearer token"
    server.stop()
    (server.folder / "secret.previous").unlink()
    server.start()
    assert described() == "Bearer token"
