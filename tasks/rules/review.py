"""Which warnings and checks still need a person."""

from hashlib import blake2b
from typing import Literal, TypeAlias

from tasks.rules import discards
from tasks.rules.checks import SET_ASIDE, Failed
from tasks.rules.lineage import Warned
from tasks.rules.task import Decided, Task
from tasks.rules.units import Time

# Kinds of decision. Each keeps in `detail["weight"]` how strong the evidence was; an empty value undoes it.
REVIEW = "review"  # on a dependent; the subject is `about(source)`
ACKNOWLEDGE = "acknowledge"  # the subject is the check's name

VERDICTS = ("safe", "redo", "discarded")  # "redone" follows "redo" once the new task has completed
NEEDS_ITS_OWN_DECISION = frozenset({"no_policy", "effect_uncompensated", SET_ASIDE})

Standing: TypeAlias = Literal["note", "open", "reopened", "redo", "safe", "discarded", "redone", "cleared"]
OPEN = frozenset({"open", "reopened", "redo"})

_LEVELS = {"inherited": 1, "likely": 2, "confirmed": 3}
_PARTIAL = {False: 0, None: 1, True: 2}


def about(agent: str, task_id: str) -> str:
    """A digest, since the dependent's log may be read by someone who may not see the source.

    `agent` is the agent's first name, so that a rename does not change the digest.
    """
    return blake2b(f"{len(agent)}:{agent}{task_id}".encode(), digest_size=12).hexdigest()


def weight(warned: Warned) -> str:
    """The strength of the evidence, as figures that `outweighs` compares, and then the discards among it."""
    level = _LEVELS.get(warned.level, 0)
    figures = f"{level}.{_PARTIAL[warned.partial] if level > 1 else 0}.{int(warned.discarded)}.{warned.declared}"
    return f"{figures}:{warned.discards}"


def outweighs(now: str, then: str) -> bool:
    """Whether the evidence has grown in any respect."""
    return any(int(a) > int(b) for a, b in zip(now.split("."), then.split("."), strict=False))


def standing(warned: Warned, review: Decided | None) -> Standing:
    if warned.level not in _LEVELS:
        return "note"
    verdict = review.decision.value if review else ""
    if verdict in ("redone", "discarded"):  # No evidence makes a result that is not used any worse.
        return verdict  # type: ignore[return-value]
    if review and verdict and not _has_grown(warned, review):
        return verdict  # type: ignore[return-value]
    if warned.cleared:
        return "cleared"
    return "reopened" if verdict else "open"


def _has_grown(warned: Warned, review: Decided) -> bool:
    then, listed, seen = review.decision.detail.get("weight", "0").partition(":")
    unseen = discards.read(warned.discards) - discards.read(seen)
    if not listed:  # The first release listed no discards and handed none down. Those before the verdict count as seen.
        unseen = {at for at in unseen if at > review.at}
        warned = warned._replace(discarded=warned.discarded and warned.depth == 1)
    return bool(unseen) or outweighs(weight(warned).partition(":")[0], then)


def discarded_results(task: Task) -> dict[str, Time]:
    """When its result was discarded, by the subject of the verdict. Doing the work again does not bring it back."""
    found: dict[str, Time] = {}
    for at, decision in task.decisions:
        if decision.kind == REVIEW and decision.value == "discarded":
            found.setdefault(decision.subject, at)
        elif decision.kind == REVIEW and decision.value in ("safe", ""):
            found.pop(decision.subject, None)
    return found


def is_open(check: Failed, task: Task) -> bool:
    seen = task.decided(ACKNOWLEDGE).get(check.name)
    if seen is None or not seen.decision.value:
        return True
    return outweighs(str(check.weight), seen.decision.detail.get("weight", "0"))
