"""Keeps a small database of this release, for every later one to open: python -m tests.releases.make VERSION

Run it once for each release that changes what is stored, and never again for a version that is out.
"""

import gzip
import os
import re
import sys
import tempfile
from pathlib import Path

from tests.support import events as ev
from tests.support.server import Server

HERE = Path(__file__).parent
CASES = sorted([*HERE.parent.glob("cases/*/*.jsonl"), *HERE.parent.glob("usage/cases/*.jsonl")])
SECRET_KEY = "only for the databases among the tests, which hold nothing real"


def submit(server, path, **fields):
    """Fill in the form at `path`, keeping its hidden fields."""
    hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', server.http.get(path).text)
    assert server.http.post(path, data=dict(hidden) | fields).status_code == 302, path


def fill(server):
    server.run("price", "set", "house-model", "--input", "2", "--output", "6")
    server.run("policy", "set", "translation", "bill")
    server.add_agent("translator", "--url", "http://127.0.0.1:9", "--bearer-env", "KEY", env={"KEY": "placeholder"})
    server.run("ingest", "--agent", "captured", *map(os.path.relpath, CASES))  # The audit log keeps these paths.
    server.send(ev.task("erased"), ev.chunk("erased", "x", last=True), ev.status("erased", "completed"))
    server.run("erase", "worker", "erased", "--reason", "Asked for")
    server.http.get(server.login_link())
    about = "?agent=translator&task=translation.translate"
    submit(server, f"/decide{about}&kind=artifact-policy&subject=doc4", value="discard", reason="Wrong glossary")
    submit(server, f"/review/all{about}", value="safe", reason="Read again")
    submit(server, f"/findings/new{about}", title="A summary of half a document", broke="The summary", steps="Cancel")
    submit(server, "/alerts/limits", spend="100", currency="USD")


def main(version):
    folder = HERE / version
    folder.mkdir()
    with tempfile.TemporaryDirectory() as data, Server(data, TASKWAKE_SECRET_KEY=SECRET_KEY) as server:
        fill(server)
        (folder / "report.json").write_text(server.run("report").stdout)
        (folder / "export.jsonl.gz").write_bytes(gzip.compress(server.run("export").stdout.encode()))
        server.run("shell", "-c", "Session.objects.all().delete()")
        server.run("backup", backup := Path(data, "backup"))
        (folder / "taskwake.sqlite3.gz").write_bytes(gzip.compress(backup.read_bytes()))


if __name__ == "__main__":
    main(*sys.argv[1:])
