"""Operators' decisions. Each is an event in its task's log, refused if things have changed since they were seen."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction

from tasks.clock import now
from tasks.derived import derive
from tasks.eventlog import folding
from tasks.eventlog.record import Batch, decision_event, record
from tasks.models.effects import LedgerRow
from tasks.queries.tasks import TaskView, views
from tasks.rules import effects, policy, review
from tasks.rules.access import Principal
from tasks.rules.checks import CHECKS
from tasks.rules.events import Decision, Event
from tasks.rules.refusals import Refused
from tasks.rules.task import SAID, Task
from tasks.services import audit
from tasks.wire.text import clean

MOST_AT_ONCE = 1_000


class Question(NamedTuple):
    """Something about a task that can be decided, as it stands now."""

    kind: str
    subject: str
    about: str
    choices: tuple[str, ...]  # "" takes a decision back
    current: str
    evidence: dict[str, str]
    version: int  # how often it has been decided

    @property
    def seen(self) -> str:
        """Goes into a form and comes back with it."""
        return "/".join([str(self.version), *self.evidence.values()])


class Answer(NamedTuple):
    pk: int
    kind: str
    subject: str
    seen: str
    value: str


def question(view: TaskView, kind: str, subject: str) -> Question:
    if kind not in _QUESTIONS:
        raise Refused("There is no such kind of decision.")
    made = [decision for _, decision in view.task.decisions if (decision.kind, decision.subject) == (kind, subject)]
    about, choices, evidence, lapsed = _QUESTIONS[kind](view, subject)
    current = made[-1].value if made and not lapsed else ""
    return Question(kind, subject, about, choices, current, evidence, len(made))


def answer(principal: Principal, answers: Sequence[Answer], reason: str) -> None:
    """Record them all, or none."""
    if not reason.strip():
        raise Refused("Give a reason, so that others can tell why.")
    if len(answers) > MOST_AT_ONCE:
        raise Refused(f"At most {MOST_AT_ONCE:,} decisions can be made at once.")
    derive.catch_up()
    pks = list({given.pk for given in answers})
    with transaction.atomic():
        folding.lock(pks)
        found = {view.pk: view for view in views(pks, principal.agents)}
        events = []
        for given in dict.fromkeys(answers):
            if given.pk not in found:
                raise Refused("No such task is known, or its agent is outside your access.")
            task, asked = found[given.pk].task, question(found[given.pk], given.kind, given.subject)
            _still_applies(found[given.pk], asked, given)
            decision = Decision(given.kind, given.subject, given.value, principal.name, reason, asked.evidence)
            events.append(next_event(task, decision))
            detail = f"{asked.about}: {given.value or 'taken back'}. {reason}"
            audit.log(principal, f"decision.{given.kind}", f"{task.agent}/{task.id}", detail)
        record(Batch(events))
    derive.catch_up(timeout=1)


def next_event(task: Task, decision: Decision) -> Event:
    """Timed after the task's other decisions, even if this process's clock is behind."""
    event = decision_event(task.agent, task.id, decision)
    event.at = max([now(), *(at + 1 for at, _ in task.decisions[-1:])])
    return event


def effect_of(view: TaskView, reference: str) -> LedgerRow:
    """An effect that was carried out and still stands."""
    effect = LedgerRow.objects.filter(task=view.pk, reference=clean(reference), role="effect").first()
    if effect is None:
        raise Refused("The task has no such effect.")
    if effect.standing == "undone":
        raise Refused("That effect has been undone already.")
    return effect


def _still_applies(view: TaskView, asked: Question, given: Answer) -> None:
    if given.value not in asked.choices:
        raise Refused(f"That is not a choice for {asked.about}.")
    if asked.version and given.seen.partition("/")[0] != str(asked.version):
        by = view.task.decided(asked.kind)[asked.subject].decision.by
        raise Refused(f"{by} has decided on {asked.about} since you looked. Look again before you change it.")
    if given.seen != asked.seen:
        raise Refused(f"What is known about {asked.about} has changed since you looked. Look again.")
    if given.value == asked.current:
        raise Refused(f"That is how {asked.about} stands already.")


# What it is about, the choices, the evidence, and whether an earlier decision has lapsed.
_Terms = tuple[str, tuple[str, ...], dict[str, str], bool]


def _task_policy(view: TaskView, subject: str) -> _Terms:
    if view.task.state != "canceled" or subject:
        raise Refused(f"Only a canceled task has a policy, and this one is {view.task.state}.")
    return "the task's policy", (*policy.POLICIES, ""), {}, False


def _artifact_policy(view: TaskView, subject: str) -> _Terms:
    _task_policy(view, "")
    return f"the policy of {_artifact(view, subject)}", (*policy.POLICIES, ""), {}, False


def _artifact_safe(view: TaskView, subject: str) -> _Terms:
    name, use = _artifact(view, subject), policy.output_uses(view.task).get(subject)
    if use is None:
        raise Refused(
            f"Only the output of a canceled or failed task is vouched for, and this one is {view.task.state}."
        )
    if use == "discarded":
        raise Refused(f"{name if subject else name.capitalize()} is discarded. Change its policy first.")
    return name, ("safe", ""), {"content": policy.output_mark(view.task, subject)}, use != "safe"


def _artifact(view: TaskView, artifact_id: str) -> str:
    if artifact_id not in view.task.reach:
        raise Refused("The task has no such artifact.")
    if artifact_id == SAID:
        return "what the task said"
    return view.task.artifacts[artifact_id].name or artifact_id


def _review(view: TaskView, subject: str) -> _Terms:
    warning = next((warning for warning in view.warnings if warning.subject == subject), None)
    if warning is None or warning.standing == "note":
        raise Refused("The task has no such warning to review.")
    return (
        "the warning",
        (*review.VERDICTS, ""),
        {"weight": warning.weight},
        warning.standing not in (*review.VERDICTS, "redone"),
    )


def _acknowledge(view: TaskView, subject: str) -> _Terms:
    check = next((check for check in view.checks if check.name == subject), None)
    if check is None:
        raise Refused("That check does not fail on this task any more.")
    if subject in review.NEEDS_ITS_OWN_DECISION:
        raise Refused(f"“{CHECKS[subject].title}” cannot be acknowledged. {CHECKS[subject].advice}")
    return f"the check “{CHECKS[subject].title}”", ("acknowledged", ""), {"weight": str(check.weight)}, check.open


def _accept_effect(view: TaskView, subject: str) -> _Terms:
    effect = effect_of(view, subject)
    if not effect.standing:
        raise Refused(f"Only a canceled task's effects need accepting, and this one is {view.task.state}.")
    name = effects.label(effect.kind, effect.key)
    return f"the effect “{name}”", ("accepted", ""), {"about": name, "standing": effect.standing}, False


_QUESTIONS = {
    effects.ACCEPT_EFFECT: _accept_effect,
    policy.TASK_POLICY: _task_policy,
    policy.ARTIFACT_POLICY: _artifact_policy,
    policy.ARTIFACT_SAFE: _artifact_safe,
    review.REVIEW: _review,
    review.ACKNOWLEDGE: _acknowledge,
}
