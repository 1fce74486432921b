"""A finding as Markdown. What people and agents wrote stays text: escaped in a line, fenced in a block."""

import json
import re
from typing import Any

from tasks.models.findings import Verdict


def as_markdown(finding: dict[str, Any]) -> str:
    facts = {"Agent": "agent", "Task": "taskId", "Check": "check", "Recorded by": "by", "Recorded at": "at"}
    lines = [f"# {_line(finding['title'])}", ""]
    lines += [f"- {label}: {_line(finding[key])}" for label, key in facts.items() if finding[key]]
    lines += [
        "",
        "## What broke",
        "",
        _block(finding["broke"]),
        "",
        "## Steps to reproduce",
        "",
        _block(finding["steps"]),
    ]
    if finding["replies"]:
        lines += ["", "## Replies", ""]
    for reply in finding["replies"]:
        note = f": {_line(reply['note'])}" if reply["note"] else ""
        lines.append(f"- **{Verdict(reply['verdict']).label}**, {_line(reply['by'])}, {reply['at']}{note}")
    lines += ["", "## Evidence", "", _block(json.dumps(finding["evidence"], indent=2, ensure_ascii=False), "json"), ""]
    return "\n".join(lines) + "\n"


def _line(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#|!&~])", r"\\\1", " ".join(text.split()))


def _block(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
