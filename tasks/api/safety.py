"""Ask before use."""

from ninja import Field, Router, Schema

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.derived import freshness
from tasks.queries import safety, tasks
from tasks.wire.text import clean

router = Router(auth=Needs("ask"), tags=["Safety"])


class Reason(Schema):
    code: str
    text: str


class Safety(Schema):
    safe: bool | None = Field(description="Null is not known, and is no reason to go ahead.")
    reasons: list[Reason]
    lookedAt: list[Reason] = Field(description="The ways in which the tasks that it rests on were looked for.")
    notSeen: list[Reason] = Field(description="What could not be seen. It does not change `safe`.")


@router.get("safety", response={200: Safety, **errors()})
def get_safety(request: Request, agent: str, taskId: str, artifactId: str | None = None) -> Safety:
    """Whether a task's output, or one artifact of it, is safe to build on, and why not."""
    scope = request.principal.agents
    pks = tasks.pks_named(agent, taskId, scope)
    found = safety.answers(pks, scope, freshness.for_safety_answer, clean(artifactId) if artifactId else None)
    answer = next(iter(found.values()), safety.UNKNOWN)
    return Safety(
        safe=answer.safe,
        reasons=[Reason(code=reason.code, text=reason.text) for reason in answer.reasons],
        lookedAt=[Reason(code=code, text=text) for code, text in answer.looked_at],
        notSeen=[Reason(code=code, text=text) for code, text in answer.not_seen],
    )
