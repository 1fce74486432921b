"""Ask before use."""

from ninja import Field, Router, Schema

from tasks.api.auth import Needs
from tasks.api.errors import errors
from tasks.api.identity import Request
from tasks.rules import safety
from tasks.store.deriving import derive
from tasks.store.reading import queries
from tasks.wire.text import clean

router = Router(auth=Needs("ask"), tags=["Safety"])


class Reason(Schema):
    code: str
    text: str


class Safety(Schema):
    safe: bool | None = Field(description="Null is not known, and is no reason to go ahead.")
    reasons: list[Reason]


@router.get("safety", response={200: Safety, **errors()})
def get_safety(request: Request, agent: str, taskId: str, artifactId: str | None = None) -> Safety:
    """Whether a task's output, or one artifact of it, is safe to build on, and why not."""
    view = queries.get_task(agent, taskId, request.principal.agents, derive.catch_up)
    reasons = [safety.UNKNOWN_TASK]
    if view is not None:
        warnings = [(warning.level, warning.standing) for warning in view.warnings]
        reasons = safety.reasons(view.task, clean(artifactId) if artifactId else None, warnings)
    return Safety(safe=safety.verdict(reasons), reasons=[Reason(code=r.code, text=r.text) for r in reasons])
