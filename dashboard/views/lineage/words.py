"""What the graph's tasks and links are called."""

from dashboard import wording
from dashboard.wording import Label
from tasks.store.neighbourhood import Link, Member

HIDDEN = Label("Outside your agents", "neutral", "lock")
UNRESOLVED = Label("Unresolved id", "neutral", "unknown")
KINDS = {"resumes": "Resumes", "declared": "Declared use", "delegated": "Delegation", "referenced": "Reference"}


def state(member: Member) -> Label:
    if member.state is not None:
        return wording.state_of(member.state, member.outcome)
    return HIDDEN if member.hidden else UNRESOLVED


def name(member: Member) -> str:
    return "a task that you may not see" if member.hidden else " ".join(filter(None, (member.agent, member.id)))


def kinds(link: Link) -> str:
    return ", ".join(KINDS[kind] for kind in link.kinds).capitalize() or "Link"
