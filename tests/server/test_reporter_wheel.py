"""The lines on an agent's page install the reporter with no checkout."""

import html
import os
import re
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from dashboard.reporter_wheel import wheel_name
from tests.support.waiting import wait_for

ROOT = Path(__file__).resolve().parents[2]


def pasted(page, name):
    return html.unescape(re.search(f'<pre id="{name}">(.*?)</pre>', page, re.DOTALL)[1])


def test_the_pasted_lines_install_the_reporter_into_a_new_environment(server, tmp_path):
    token = server.add_agent("fresh")
    page = server.get("/agents/setup?agent=fresh").text
    venv.create(tmp_path / "env", with_pip=True)
    # The reporter's requirements are borrowed from the tests' environment, so that no index is needed.
    [packages] = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (tmp_path / "agent.py").write_text(
        "import taskwake_reporter\n"
        "print(taskwake_reporter.__file__)\n"
        "taskwake_reporter.instrument().spend('0.20', task_id='t1')\n"
        "assert taskwake_reporter.instrument().flush(45)\n"
    )
    lines = pasted(page, "install").replace("=TOKEN", f"={token}") + "\n" + pasted(page, "launch")
    env = {"PATH": f"{tmp_path}/env/bin:{os.defpath}", "HOME": str(tmp_path), "PIP_NO_INDEX": "1"}

    done = subprocess.run(["sh", "-ec", lines], cwd=tmp_path, env=env, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert str(packages / "taskwake_reporter") in done.stdout
    assert server.task("fresh", "t1")["spend"][0]["total"] == "0.2"
    wait_for(lambda: "set up automatically" in server.get("/agents/show?agent=fresh").text, "the greeting")


@pytest.mark.django_db
def test_only_the_reporter_is_served(client):
    assert "export class Reporter" in client.get("/reporter/taskwake.mjs").text
    for name in ("taskwake_reporter-0.0.1-py3-none-any.whl", "pyproject.toml"):
        response = client.get(f"/reporter/{name}")
        assert response.status_code == 404 and wheel_name() in response.text


def test_the_manual_names_the_wheel_that_is_served():
    pages = [ROOT / "README.md", ROOT / "reporter/README.md", *ROOT.glob("docs/*.md")]
    named = {name for page in pages for name in re.findall(r"taskwake_reporter-[\d.]+-\S+?\.whl", page.read_text())}
    assert named == {wheel_name()}
