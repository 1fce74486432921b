"""A file that is imported again and again as it grows gives the same answers."""

import io
import json
from pathlib import Path

import pytest
from django.core.management import call_command

from tests.cases.test_cases import as_in_cases, compare, name
from tests.support.recording import report

CASES = sorted(Path(__file__).parent.glob("edges/*.case.json"))


@pytest.mark.django_db
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.name.removesuffix(".case.json"))
def test_a_file_imported_after_every_few_lines(path, tmp_path):
    case, growing = json.loads(path.read_text()), tmp_path / "events.jsonl"
    lines = path.with_name(path.name.replace(".case.json", ".jsonl")).read_text().splitlines(keepends=True)
    for command in case.get("setup", []):
        call_command(*command)
    for end in [*range(1, len(lines), 3), len(lines), len(lines)]:
        growing.write_text("".join(lines[:end]))
        call_command("ingest", str(growing), stdout=io.StringIO())
    compare(case["tasks"], {name(task): as_in_cases(task) for task in report().values()})
