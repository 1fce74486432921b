"""Findings: record, search, reply and export."""

import json
import re
import secrets
from collections.abc import Iterable
from typing import Any

import msgspec
from django import forms
from django.core.exceptions import BadRequest
from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.urls import path, reverse

from dashboard.access import Request, requires, viewer_page
from dashboard.live import LiveView
from dashboard.responses import (
    asked_task,
    attachment,
    end_dialog_at,
    form_page,
    form_view,
    posted,
    task_dialog,
    whole_number,
)
from dashboard.views import downloads
from tasks.api.spreadsheet import Download, csv_response
from tasks.models.findings import Finding, Verdict
from tasks.queries import findings
from tasks.queries.tasks import TaskView
from tasks.rules.access import Principal
from tasks.rules.checks import CHECKS
from tasks.services import findings as finding_service
from tasks.services.findings import LONGEST_NOTE, LONGEST_TEXT, LONGEST_TITLE
from tasks.services.validation import tidy_lines

PAGE, MOST_OFFERED = 30, 5
REPLACED = "replaced by a later reply"


class LinesField(forms.CharField):
    def to_python(self, value: Any) -> str:
        return tidy_lines(value or "")


class FindingForm(forms.Form):
    title = forms.CharField(max_length=LONGEST_TITLE, widget=forms.TextInput({"data-focus": True}))
    check = forms.ChoiceField(
        required=False, help_text="It is offered on later tasks of this agent that fail this check."
    )
    broke = LinesField(label="What the cancel broke", max_length=LONGEST_TEXT, widget=forms.Textarea({"rows": 3}))
    steps = LinesField(label="Steps to reproduce", max_length=LONGEST_TEXT, widget=forms.Textarea({"rows": 4}))
    nonce = forms.CharField(max_length=64, widget=forms.HiddenInput, initial=secrets.token_urlsafe)


class ReplyForm(forms.Form):
    verdict = forms.ChoiceField(label="When you tried it", choices=Verdict.choices, widget=forms.RadioSelect)
    note = LinesField(required=False, max_length=LONGEST_NOTE, widget=forms.Textarea({"rows": 2}))
    nonce = forms.CharField(max_length=64, widget=forms.HiddenInput, initial=secrets.token_urlsafe)


def _asked(params: QueryDict, principal: Principal) -> Finding:
    return findings.with_id(principal.agents, whole_number(params, "id") or 0)


def _matching(params: QueryDict, principal: Principal) -> Iterable[Finding]:
    return findings.every(principal.agents, params.get("q", ""), whole_number(params, "id"))


def _listed(some: list[Finding]) -> list[tuple[Finding, list[tuple[Verdict, int]]]]:
    return [(finding, findings.tally(finding)) for finding in some]


def _load_list(params: QueryDict, principal: Principal) -> dict[str, Any]:
    some, older = findings.page(principal.agents, params.get("q", ""), params.get("before"), PAGE)
    return {"findings": _listed(some), "older": older, "q": params.get("q", ""), "watch": set()}


def _load_one(params: QueryDict, principal: Principal) -> dict[str, Any]:
    finding = _asked(params, principal)
    replies, evidence = findings.counted_replies(finding), msgspec.json.format(finding.evidence)
    return {"finding": finding, "replies": replies, "evidence": evidence, "watch": set()}


LIST = LiveView("findings", _load_list, ["findings/list.html"])
ONE = LiveView("finding", _load_one, ["findings/replies.html"])


def panel(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    return {"findings": _listed(findings.offered(view, MOST_OFFERED))}


@requires("operator")
@form_view
def record(request: Request) -> HttpResponse:
    view = asked_task(request.GET, request.principal)
    form = FindingForm(posted(request))
    failing = [(check.name, CHECKS[check.name].title) for check in view.checks]
    form.fields["check"].choices = [*failing, ("", "None")]  # type: ignore[attr-defined]
    form.fields["check"].initial = failing[0][0] if failing else ""
    if form.is_valid():
        given, task = form.cleaned_data, view.task
        nonce = given.pop("nonce")
        finding, _ = finding_service.record(request.principal, task.agent, task.id, request_id=nonce, **given)
        return end_dialog_at(request, f"{reverse('finding')}?id={finding.pk}")
    return task_dialog(request, "findings/form.html", view.task, form, title="Record a finding")


@requires("operator")
@form_view
def reply(request: Request) -> HttpResponse:
    finding = _asked(request.GET, request.principal)
    form, url = ReplyForm(posted(request)), f"{reverse('finding')}?id={finding.pk}"
    if form.is_valid():
        given = form.cleaned_data
        finding_service.reply(request.principal, finding.pk, given["verdict"], given["note"], given["nonce"])
        return end_dialog_at(request, url)
    return form_page(request, "findings/form.html", form, title="Reply", url=url)


@viewer_page
def export(request: Request) -> HttpResponseBase:
    form = request.GET.get("format", "json")
    if form not in ("json", "md"):
        raise BadRequest("format must be json or md")
    documents = map(findings.document, _matching(request.GET, request.principal))
    if form == "md":
        return Download(map(as_markdown, documents), "text/markdown; charset=utf-8", headers=attachment("findings.md"))
    return downloads.json_response("findings", documents)


@viewer_page
def as_csv(request: Request) -> HttpResponseBase:
    """Replies are counted as on the page, and then written out. The evidence is left to the JSON."""
    columns = ("id", "title", "agent", "taskId", "check", "broke", "steps", "by", "at")

    def row(document: dict[str, Any]) -> list[object]:
        verdicts = [reply["verdict"] for reply in document["replies"] if reply["counted"]]
        replies = "\n\n".join(map(_reply_as_text, document["replies"]))
        return [*(document[name] for name in columns), *map(verdicts.count, Verdict.values), replies]

    documents = map(findings.summary, _matching(request.GET, request.principal))
    return csv_response("findings.csv", (*columns, *Verdict.values, "replies"), map(row, documents))


def _reply_as_text(reply: dict[str, Any]) -> str:
    head = f"{Verdict(reply['verdict']).label}, {reply['by']}, {reply['at']}{_if_replaced(reply)}"
    return f"{head}:\n{reply['note']}" if reply["note"] else head


def _if_replaced(reply: dict[str, Any]) -> str:
    return "" if reply["counted"] else f" ({REPLACED})"


def as_markdown(finding: dict[str, Any]) -> str:
    """What people and agents wrote stays text: escaped in a line, fenced in a block."""
    facts = {"Agent": "agent", "Task": "taskId", "Check": "check", "Recorded by": "by", "Recorded at": "at"}
    lines = [f"# {_line(finding['title'])}", ""]
    lines += [f"- {label}: {_line(finding[key])}" for label, key in facts.items() if finding[key]]
    lines += ["", "## What broke", "", _block(finding["broke"])]
    lines += ["", "## Steps to reproduce", "", _block(finding["steps"])]
    if finding["replies"]:
        lines += ["", "## Replies", ""]
    for reply in finding["replies"]:
        lines.append(
            f"- **{Verdict(reply['verdict']).label}**, {_line(reply['by'])}, {reply['at']}{_if_replaced(reply)}"
        )
        if reply["note"]:
            lines += ["", "  " + _block(reply["note"]).replace("\n", "\n  "), ""]
    lines += ["", "## Evidence", "", _block(json.dumps(finding["evidence"], indent=2, ensure_ascii=False), "json"), ""]
    return "\n".join(lines) + "\n"


def _line(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#|!&~])", r"\\\1", " ".join(text.split()))


def _block(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{tidy_lines(text)}\n{fence}"


urlpatterns = [
    path("findings", LIST.as_view("findings/index.html"), name="findings"),
    path("findings/show", ONE.as_view("findings/show.html"), name="finding"),
    path("findings/new", record, name="finding-new"),
    path("findings/reply", reply, name="finding-reply"),
    path("findings/export", export, name="findings-export"),
    path("findings.csv", as_csv, name="findings-csv"),
    path("findings.json", export, name="findings-json"),
]
