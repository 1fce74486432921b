"""What the graph's tasks and links are called."""

from typing import cast

from dashboard import wording
from dashboard.wording import Label
from tasks.queries.links import Link
from tasks.queries.neighbourhood import Member
from tasks.queries.tasks import TaskWarning

HIDDEN = Label("Outside your agents", "neutral", "lock")
UNRESOLVED = Label("Unresolved id", "neutral", "unknown")
KINDS = {
    "resumes": "Resumes",
    "declared": "Declared use",
    "quoted": "Quote",
    "delegated": "Delegation",
    "referenced": "Reference",
}


def state(member: Member) -> Label:
    if member.state is not None:
        return wording.state_of(member.state, member.outcome, member.doubt)
    return HIDDEN if member.hidden else UNRESOLVED


def flag(member: Member) -> Label | None:
    """Its warning. One that is settled says only how, to fit on a node."""
    if member.level is None:
        return None
    if member.standing in wording.REVIEWED and not member.warned:
        return Label(wording.REVIEWED[member.standing].capitalize(), "neutral", "completed")
    return wording.warning_label(cast(TaskWarning, member._replace(standing=None)))


def name(member: Member) -> str:
    return "a task that you may not see" if member.hidden else " ".join(filter(None, (member.agent, member.id)))


def kinds(link: Link) -> str:
    return ", ".join(KINDS[kind] for kind in link.kinds).capitalize() or "Link"
