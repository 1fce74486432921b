"""The wheel works outside the checkout."""

import io
import subprocess
import sys
import zipfile

from dashboard.reporter_wheel import wheel_name
from tests.support import events as ev
from tests.support import server as support


def test_the_wheel_serves_beside_a_users_own_tasks_py(install, tmp_path, monkeypatch):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=support.MANAGE.parent, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
        assert {name.partition("/")[0] for name in wheel.namelist() if "dist-info" not in name} == {"taskwake"}
        assert "taskwake/reporter/taskwake_reporter/__init__.py" in wheel.namelist()
    (tmp_path / "tasks.py").write_text("raise SystemExit('not ours')")
    (tmp_path / ".gitignore").write_text("*.py")
    (tmp_path / "script").write_text("from taskwake.manage import main; main()")
    monkeypatch.setattr(support, "MANAGE", tmp_path / "script")
    monkeypatch.setattr(support.Server, "forked", False)
    monkeypatch.chdir(tmp_path)

    server = install(empty=True).start()
    server.send(ev.task("from-the-wheel"))
    assert "from-the-wheel" in server.get("/tasks/worker/from-the-wheel").raise_for_status().text
    assert server.http.get("/static/css/components.css").status_code == 200
    assert server.http.get("/reporter/taskwake.mjs").status_code == 200
    with zipfile.ZipFile(io.BytesIO(server.http.get(f"/reporter/{wheel_name()}").content)) as reporter:
        source = support.MANAGE.parent / "taskwake/reporter"
        modules = {str(module.relative_to(source)) for module in source.glob("taskwake_reporter/**/*.py")}
        assert {name for name in reporter.namelist() if name.endswith(".py")} == modules != set()
