"""The shape of a task, for the OpenAPI document. `store.report` makes the real thing, and a test holds them equal."""

from ninja import Field, Schema


class TaskName(Schema):
    """Both are null for a task outside your access; `agent` alone is null for an id that matches no known task."""

    agent: str | None
    taskId: str | None


class Cancel(Schema):
    outcome: str = Field(description="pending, honored, not_honored or too_late")
    requestedAt: str | None = Field(description="Null when no request was seen.")
    seconds: float | None = Field(description="The window's length. Null unless it has both ends.")


class Spend(Schema):
    """Exact decimal amounts, as text. Null is not known."""

    currency: str
    total: str
    before: str | None
    window: str | None
    after: str | None
    uncertain: str | None
    billable: str | None


class Tokens(Schema):
    input: int
    output: int
    unpriced: int


class Artifact(Schema):
    artifactId: str
    name: str | None
    status: str
    bytes: int
    sha256: str | None
    erased: bool
    missingBeginning: bool
    unverified: bool
    use: str | None = Field(
        description="For a canceled or failed task: safe, usable, undecided, unfinished or discarded"
    )


class TaskWarning(Schema):
    source: TaskName
    cause: str = Field(description="canceled or failed")
    level: str
    evidence: str | None = Field(description="declared, passage, delegation or reference. Null when it is inherited.")
    partial: bool | None = Field(description="Whether what was used was unfinished. Null is not known.")
    usedDiscarded: bool
    restsOnDiscarded: bool
    review: str = Field(description="Where the warning stands in the review queue.")
    path: list[TaskName] = Field(description="A shortest path from the source to this task.")


class Task(Schema):
    agent: str
    taskId: str
    contextId: str | None
    type: str
    state: str
    startedAt: str | None
    endedAt: str | None
    cancel: Cancel | None
    spend: list[Spend]
    tokens: Tokens | None
    artifacts: list[Artifact]
    references: list[TaskName]
    warnings: list[TaskWarning]
    policy: str | None
    checks: list[str] = Field(description="The checks that failed.")
    openChecks: list[str] = Field(description="Those of them that still need a person.")
    settled: bool | None
    droppedEvents: int = Field(description="Events that a sender had to drop. Above 0, figures may be incomplete.")


class TaskPage(Schema):
    tasks: list[Task]
    next: str | None = Field(description="The URL of the next page.")
