"""What real servers sent, imported as files."""

import hashlib
import json
from pathlib import Path

import pytest

RECORDED = Path(__file__).parent / "recorded"
EXPECTED = json.loads((RECORDED.parent / "expected.json").read_text())
FILES = [RECORDED / f"{name}-{end}" for name in EXPECTED for end in ("stream.sse", "gettask.json")]


@pytest.fixture(scope="module")
def imported(module_install):
    installation = module_install()
    installation.run("ingest", "--agent", "recorded", *FILES)
    return installation


@pytest.fixture(scope="module")
def tasks(imported):
    return {task["taskId"]: task for task in imported.report()}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stream_and_the_answer_after_it_give_the_true_end(tasks, name):
    answer = json.loads((RECORDED / f"{name}-gettask.json").read_text())
    task = tasks[answer.get("result", answer)["id"]]

    assert task["state"] == EXPECTED[name]["state"]
    assert [artifact["artifactId"] for artifact in task["artifacts"]] == list(EXPECTED[name]["artifacts"])
    for artifact, (status, text) in zip(task["artifacts"], EXPECTED[name]["artifacts"].values(), strict=True):
        assert artifact["status"] == status
        assert text is None or artifact["sha256"] == hashlib.sha256(text.encode()).hexdigest()
    assert "stream_closed_unresolved" not in task["checks"]


def test_importing_them_again_adds_nothing(imported, tasks):
    said = imported.run("ingest", "--agent", "recorded", *FILES).stdout

    assert said.count(": 0 added") == len(FILES)
    assert {task["taskId"]: task for task in imported.report()} == tasks


def test_error_replies_are_reported_and_lists_are_read(install):
    errors = sorted(RECORDED.glob("*/*cancel-unknown.json"))
    page = RECORDED / "a2a-sdk-1.4.1/list-page1.json"
    installation = install()

    done = installation.run("ingest", "--agent", "recorded", *errors, page, check=False)

    assert done.stderr.count(":1: an error reply, not an event") == len(errors) == 6
    listed = json.loads(page.read_text())["result"]["tasks"]
    assert {task["taskId"] for task in installation.report()} == {task["id"] for task in listed}
