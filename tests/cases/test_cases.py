"""Each case, through the commands."""

import hashlib
import io
import json
from decimal import Decimal
from pathlib import Path

import pytest
from django.core.management import call_command

from tasks.ingest import traces
from tasks.rules.access import COMMAND_LINE

CASES = sorted(Path(__file__).parent.glob("*/*.case.json"))
MONEY = {"total", "before", "window", "after", "uncertain", "billable", "sinceRequest"}


def name(ref):
    return f"{ref['agent'] or '?'}/{ref['taskId']}"


def as_in_cases(task):
    return task | {
        "spend": {spend["currency"]: spend for spend in task["spend"]},
        "delegates": (them := task["delegates"]) and them | {"spend": {s["currency"]: s for s in them["spend"]}},
        "artifacts": {artifact["artifactId"]: artifact for artifact in task["artifacts"]},
        "references": sorted(map(name, task["references"])),
        "warnings": {name(w["source"]): w | {"path": list(map(name, w["path"]))} for w in task["warnings"]},
    }


def compare(wanted, found):
    for key, value in wanted.items():
        if key == "checks":
            assert {check: check in found[key] for check in value} == value
        elif key == "text":
            assert found["sha256"] == hashlib.sha256(value.encode()).hexdigest()
        elif isinstance(value, dict):
            assert key not in ("spend", "artifacts", "warnings") or found[key].keys() == value.keys()
            compare(value, found[key])
        elif key in MONEY and value is not None:
            assert Decimal(found[key]) == Decimal(value), key
        else:
            assert found[key] == value, key


@pytest.mark.django_db
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.name.removesuffix(".case.json"))
def test_case(path):
    case, events = json.loads(path.read_text()), path.with_name(path.name.replace(".case.json", ".jsonl"))
    for command in [*case.get("setup", []), ["ingest", "--agent", "captured", str(events)]]:
        call_command(*command)
    for body in path.with_name(case["otlp"]).read_bytes().splitlines() if "otlp" in case else ():
        assert traces._store(COMMAND_LINE, body, json=True)[1] == []
    call_command("report", stdout=(out := io.StringIO()))
    compare(case["tasks"], {name(task): as_in_cases(task) for task in json.loads(out.getvalue())["tasks"]})
