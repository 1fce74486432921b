"""`ingest`, as it is run."""

from tests.files.importing import lines
from tests.support import events as ev


def test_bad_events_are_named_and_the_rest_is_stored(install, tmp_path):
    path, installation = tmp_path / "events.jsonl", install()
    extra = {"taskwake": {"spend": {"amount": "lots"}}}
    decision = {"decision": {"taskId": "t", "kind": "task-policy", "value": "keep"}}
    path.write_bytes(lines(ev.task("t"), ev.spend("t", "-1"), decision, ev.status("t", "canceled", metadata=extra)))

    done = installation.run(
        *("ingest", "--agent", "a", tmp_path / "absent", path, "-"), input=lines(ev.task("u")).decode(), check=False
    )

    assert done.returncode == 1
    assert done.stderr.splitlines()[:4] == [
        f"{tmp_path}/absent: No such file or directory",
        f'{path}:2: spend.amount: must not be negative, but is "-1"',
        f"{path}:3: decision: only an operator decides, so it is read from an export alone",
        f'{path}:4: statusUpdate.metadata.taskwake.spend.amount: must be a number, not "lots"'
        " (this was left out; the rest of the event was read)",
    ]
    assert done.stdout.splitlines() == [
        f"{path}: 2 added, 0 already stored, 2 refused, 1 read only in part",
        "standard input: 1 added, 0 already stored, 0 refused",
    ]
    assert {task["taskId"]: task["state"] for task in installation.report()} == {"t": "canceled", "u": "working"}


def test_an_assumed_zone_is_said_once_and_is_no_failure(install):
    events = [ev.spend("t", "1") | {"time": f"2026-03-02 10:00:0{second}"} for second in range(3)]
    done = install().run("ingest", "--agent", "a", "-", input=lines(*events).decode())
    assert done.stderr == "standard input:1: time: has no time zone, and was read as UTC (here and on later lines)\n"
