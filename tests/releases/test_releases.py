"""What each release stored opens, whole, in this one."""

import gzip
import json
from collections import Counter
from decimal import Decimal

import pytest

from tests.releases.make import HERE, SECRET_KEY
from tests.support.server import Server

RELEASES = sorted(report.parent for report in HERE.glob("*/report.json"))
LATER_CHECKS = {"0.1.0": ["delegate_outlived_cancel"]}  # added since, and rightly failed by some of its tasks
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def as_far_as(found, then):
    """A later release may add keys."""
    if isinstance(then, dict) and isinstance(found, dict):
        return {key: as_far_as(found[key], then[key]) for key in then.keys() & found.keys()}
    if isinstance(then, list) and isinstance(found, list) and len(found) == len(then):
        return list(map(as_far_as, found, then))
    return found


def assert_same_report(server, release):
    then = json.loads((release / "report.json").read_text())["tasks"]
    found = server.report()
    for task in found:
        for key in ("checks", "openChecks"):
            task[key] = [name for name in task[key] if name not in LATER_CHECKS.get(release.name, ())]
    assert as_far_as(found, then) == then


def all_spend(server, release):
    """By workflow, once the total is known to be that of the release's tasks."""
    then = Counter()
    for task in json.loads((release / "report.json").read_text())["tasks"]:
        then.update({spend["currency"]: Decimal(spend["total"]) for spend in task["spend"]})
    found = server.get("/api/v1/spend?range=all&by=workflow").json()
    assert then and {spend["currency"]: Decimal(spend["total"]) for spend in found["total"]["spend"]} == then
    return found


def unpacked(release, folder):
    (file := folder / "taskwake.sqlite3").write_bytes(gzip.decompress((release / "taskwake.sqlite3.gz").read_bytes()))
    return file


@pytest.mark.slow
@each_release
def test_its_database_opens_and_rebuilds(release, tmp_path):
    unpacked(release, tmp_path)
    with Server(tmp_path, TASKWAKE_SECRET_KEY=SECRET_KEY) as server:
        assert_same_report(server, release)
        upgraded = all_spend(server, release)
        server.run("rebuild")
        assert_same_report(server, release)
        assert all_spend(server, release) == upgraded
        assert "A summary of half a document" in server.get("/findings").text
        assert "Bearer token" in server.get("/agents/show?agent=translator").text
        assert "house-model" in server.run("price", "list").stdout


@each_release
def test_its_backup_is_restored(release, tmp_path, install):
    server = install()
    server.run("restore", unpacked(release, tmp_path))
    assert_same_report(server, release)


@each_release
def test_its_export_is_imported(release, install):
    server = install()
    server.run("ingest", release / "export.jsonl.gz")
    assert_same_report(server, release)
