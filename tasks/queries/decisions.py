"""The kinds of decision that an operator makes about a task, and how each stands now.

A kind is an entry in `KINDS` and its function. The dialog, the API, the history and the audit entry follow from those.
"""

from collections.abc import Callable
from typing import NamedTuple

from tasks.queries.compensations import effect_of
from tasks.queries.tasks import TaskView
from tasks.rules import effects, policy, review
from tasks.rules.checks import CHECKS
from tasks.rules.passages import DISMISS
from tasks.rules.refusals import Refused
from tasks.rules.task import SAID, Decided, Task


class Terms(NamedTuple):
    about: str  # names the subject in a sentence
    evidence: dict[str, str] = {}  # stored with the decision; a form that showed other evidence is stale
    lapsed: bool = False  # the evidence has outgrown an earlier decision


class Kind(NamedTuple):
    name: str  # in a task's history
    title: str  # of the dialog
    choices: dict[str, str]  # each value and what it means; "" takes a decision back
    terms: Callable[[TaskView, str], Terms]  # given the subject; raises Refused if it cannot be decided now


class Question(NamedTuple):
    """Something about a task that can be decided, as it stands now."""

    about: str
    evidence: dict[str, str]
    current: Decided | None  # the decision in force
    version: int  # how often it has been decided

    @property
    def value(self) -> str:
        return self.current.decision.value if self.current else ""

    @property
    def seen(self) -> str:
        """Sent with a form and checked when it comes back."""
        return "/".join([str(self.version), *self.evidence.values()])


def question(view: TaskView, kind: str, subject: str) -> Question:
    if kind not in KINDS:
        raise Refused("There is no such kind of decision.")
    about, evidence, lapsed = KINDS[kind].terms(view, subject)
    made = [entry for entry in view.task.decisions if (entry.decision.kind, entry.decision.subject) == (kind, subject)]
    last = made[-1] if made and made[-1].decision.value else None
    # Warnings and checks lag behind a decision that has just been committed. One made on this very evidence stands.
    if last and lapsed and not evidence.items() <= last.decision.detail.items():
        last = None
    return Question(about, evidence, last, len(made))


def choices(view: TaskView, kind: str) -> dict[str, str]:
    """What each value would mean for this task."""
    found = KINDS[kind].choices
    if kind == policy.TASK_POLICY and any(d.decision.value for d in view.task.decided(policy.ARTIFACT_POLICY).values()):
        return {value: f"{text} Artifacts with a policy of their own are excepted." for value, text in found.items()}
    return found


def seen(view: TaskView, kind: str, subject: str) -> str | None:
    """None if it cannot be decided now."""
    try:
        return question(view, kind, subject).seen
    except Refused:
        return None


def dismissal(task: Task, source: Task) -> Decided | None:
    """The dismissal of the task's match with that source, unless it was taken back."""
    found = task.decided(DISMISS).get(review.about(source.agent_first_name, source.id))
    return found if found and found.decision.value else None


def _task_policy(view: TaskView, subject: str) -> Terms:
    if view.task.state != "canceled" or subject:
        raise Refused(f"Only a canceled task has a policy, and this one is {view.task.state}.")
    return Terms("the task's policy")


def _artifact_policy(view: TaskView, subject: str) -> Terms:
    _task_policy(view, "")
    return Terms(f"the policy of {_artifact(view, subject)}")


def _artifact_safe(view: TaskView, subject: str) -> Terms:
    name, use = _artifact(view, subject), policy.output_uses(view.task).get(subject)
    if use is None:
        raise Refused(
            f"Only the output of a canceled or failed task can be marked safe, and this one is {view.task.state}."
        )
    if use == "discarded":
        raise Refused(f"{name if subject else name.capitalize()} is discarded. Change its policy first.")
    return Terms(name, {"content": policy.output_mark(view.task, subject)}, lapsed=use != "safe")


def _artifact(view: TaskView, artifact_id: str) -> str:
    if artifact_id not in view.task.reach:
        raise Refused("The task has no such artifact.")
    if artifact_id == SAID:
        return "what the task said"
    return view.task.artifacts[artifact_id].title or artifact_id


def _review(view: TaskView, subject: str) -> Terms:
    warning = next((warning for warning in view.warnings if warning.subject == subject), None)
    if warning is None or warning.standing == "note":
        raise Refused("The task has no such warning to review.")
    return Terms("the warning", {"weight": warning.weight}, lapsed=warning.standing not in (*review.VERDICTS, "redone"))


def _acknowledge(view: TaskView, subject: str) -> Terms:
    check = next((check for check in view.checks if check.name == subject), None)
    if check is None:
        raise Refused("That check does not fail on this task any more.")
    if subject in review.NEEDS_ITS_OWN_DECISION:
        raise Refused(f"“{CHECKS[subject].title}” cannot be acknowledged. {CHECKS[subject].advice}")
    return Terms(f"the check “{CHECKS[subject].title}”", {"weight": str(check.weight)}, lapsed=check.open)


def _accept_effect(view: TaskView, subject: str) -> Terms:
    effect = effect_of(view, subject)
    if not effect.standing:
        raise Refused(f"Only a canceled task's effects need accepting, and this one is {view.task.state}.")
    name = effects.label(effect.kind, effect.key)
    return Terms(f"the effect “{name}”", {"about": name, "standing": effect.standing})


POLICY_MEANINGS = {
    "keep": "Whole artifacts may be used. Nothing is billed.",
    "bill": "Whole artifacts may be used, and spend up to the last of them is billable.",
    "discard": "Artifacts and what it said are marked not to be used. Nothing is deleted or billed.",
}
POLICY_CHOICES = {name: f"{name.capitalize()}. {meaning}" for name, meaning in POLICY_MEANINGS.items()}
_ARTIFACT_CHOICES = {
    "keep": "Keep. It may be used if it is whole. Spend before a later billed artifact stays billable.",
    "bill": "Bill. If it is whole, it may be used, and spend up to its last chunk is billable.",
    "discard": "Discard. It is marked not to be used. Spend before a later billed artifact stays billable.",
}

KINDS = {
    policy.TASK_POLICY: Kind(
        "Policy of this task",
        "Set this task's policy",
        POLICY_CHOICES | {"": "Follow the policy of its type."},
        _task_policy,
    ),
    policy.ARTIFACT_POLICY: Kind(
        "Policy of an artifact",
        "Set this artifact's policy",
        _ARTIFACT_CHOICES | {"": "Follow the task's policy."},
        _artifact_policy,
    ),
    policy.ARTIFACT_SAFE: Kind(
        "Safety of an artifact",
        "Is this artifact safe to use?",
        {"safe": "Safe. Warnings that rest only on safe artifacts are cleared.", "": "Not vouched for."},
        _artifact_safe,
    ),
    review.REVIEW: Kind(
        "Review of a warning",
        "Review this warning",
        {
            "safe": "Safe. Its result stands. Tasks built on it keep their own warnings.",
            "redo": "To redo. It stays open until it has been done again.",
            "discarded": "Discarded. Its result is not to be used, and all that rests on it opens again.",
            "": "Not reviewed.",
        },
        _review,
    ),
    review.ACKNOWLEDGE: Kind(
        "Check",
        "Acknowledge this check",
        {"acknowledged": "Acknowledged. It opens again if more evidence comes.", "": "Open."},
        _acknowledge,
    ),
    effects.ACCEPT_EFFECT: Kind(
        "Effect",
        "Accept this effect?",
        {"accepted": "Accepted. It stays as it is, and an undo that was already sent is not called back.", "": "Open."},
        _accept_effect,
    ),
}
