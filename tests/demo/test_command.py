import signal
from contextlib import suppress
from pathlib import Path

import pytest

from tests.demo.running import Demo
from tests.support.waiting import wait_for


def is_running(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"


def test_it_survives_being_killed_and_stops_cleanly_with_no_orphan(install):
    installation = install()
    with Demo(installation.folder, **installation.env) as demo:
        demo.find("translator", lambda task: task["state"] == "canceled")
        demo.find("translator", lambda task: task["state"] == "completed")
        interrupted = demo.find("translator", lambda task: task["state"] == "working")
        assert "already running" in demo.run("demo", "--port", 0, check=False).stderr
        fleet = demo.fleet_pid
        demo.kill()
        wait_for(lambda: not is_running(fleet), "the fleet to end")

        demo.start()
        assert demo.find("translator", lambda task: task["state"] == "failed")["taskId"] == interrupted["taskId"]
        demo.cancel(running := demo.find("translator", lambda task: task["state"] == "working"))
        demo.find("translator", lambda task: task["taskId"] == running["taskId"] and task["state"] == "canceled")
        fleet = demo.fleet_pid
        assert demo.stop(signal.SIGINT) == 0
        assert not is_running(fleet)
        assert "Traceback" not in demo.log


@pytest.mark.slow
def test_it_keeps_out_of_the_real_installation(tmp_path):
    real = tmp_path / "real.sqlite3"
    settings = {"TASKWAKE_DATA_DIR": "", "TASKWAKE_DATABASE_URL": f"sqlite:///{real}", "XDG_DATA_HOME": tmp_path}
    with Demo(tmp_path, **settings) as demo:
        assert demo.stop() == 0
    assert (tmp_path / "taskwake-demo" / "taskwake.sqlite3").exists()
    assert not real.exists()


def test_it_does_not_take_over_an_agent_of_the_same_name(install):
    server = install()
    server.add_agent("translator")
    refused = server.run("demo", "--port", 0, check=False)
    assert refused.returncode == 1
    assert "would take over your agent 'translator'" in refused.stderr
