"""Findings: what a cancel broke, how to reproduce it, and whether that worked for others."""

from typing import Any

from ninja import Field, P, QueryEx, Router, Schema

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.reading import next_url, only_parameters
from tasks.api.schemas import AboutTask, Done, Repeatable
from tasks.models.findings import Verdict
from tasks.queries import findings
from tasks.services import findings as finding_service

router = Router(auth=Needs("viewer"), tags=["Findings"])


class FindingText(AboutTask):
    title: str
    broke: str = Field(description="What the cancel broke.")
    steps: str = Field(description="How to reproduce it.")
    check: str | None = Field(None, description="A check that fails on the task.")


class FindingRequest(FindingText, Repeatable):
    pass


class ReplyRequest(Repeatable):
    verdict: Verdict
    note: str = ""


class Reply(Schema):
    verdict: Verdict
    note: str
    by: str
    at: str
    counted: bool = Field(description="False once the same person has replied again.")


class FindingSummary(FindingText):
    id: int
    by: str
    at: str
    replies: list[Reply]


class Finding(FindingSummary):
    evidence: dict[str, Any] = Field(description="The task as it stood when the finding was recorded.")


class FindingPage(Schema):
    findings: list[FindingSummary]
    next: str | None


class FindingStored(Done):
    id: int


@router.get("findings", response={200: FindingPage, **errors()})
def list_findings(
    request: Request, q: str = "", limit: QueryEx[int, P(ge=1, le=500)] = 100, cursor: str = ""
) -> dict[str, Any]:
    """Newest first. Each word of `q` must be somewhere in a finding or its replies."""
    only_parameters(request, ["q", "limit", "cursor"])
    found, after = findings.page(request.principal.agents, q, cursor, limit)
    return {"findings": [findings.summary(finding) for finding in found], "next": next_url(request, after)}


@router.post("findings", auth=Needs("operator"), response={200: FindingStored, **errors(404)})
def record_finding(request: Request, given: FindingRequest) -> dict[str, Any]:
    task, text = (given.agent, given.taskId), (given.title, given.broke, given.steps)
    finding, new = finding_service.record(request.principal, *task, *text, given.check or "", given.requestId)
    return {"id": finding.pk, "repeat": not new}


@router.get("findings/{int:id}", response={200: Finding, **errors(404)})
def get_finding(request: Request, id: int) -> dict[str, Any]:
    return findings.document(findings.with_id(request.principal.agents, id))


@router.post("findings/{int:id}/replies", auth=Needs("operator"), response={200: Done, **errors(404, 409)})
def reply_to_finding(request: Request, id: int, given: ReplyRequest) -> dict[str, Any]:
    """Say whether its steps worked for you. 409: the finding is your own."""
    new = finding_service.reply(request.principal, id, given.verdict.value, given.note, given.requestId)
    return {"repeat": not new}
