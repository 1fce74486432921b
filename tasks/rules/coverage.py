"""What was looked at to find the tasks that one rests on, and what could not be seen.

Gaps are reported but do not change the safety answer. Most are permanent, so the answer would never be yes.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tasks.rules.policy import ERASED
from tasks.rules.task import Task

_MOST_NAMED = 3


class Note(NamedTuple):
    code: str
    text: str


class Sight(NamedTuple):
    """What the caller's access covers. It reveals nothing about other agents, not even whether there are any."""

    limited: bool
    unmatched: Sequence[str]  # the agents whose text is not compared
    any_erased: bool
    any_set_aside: bool = False  # before its text was indexed


def looked_at(task: Task, sight: Sight) -> Iterator[Note]:
    links = task.links.values()
    referenced = sum(link.referenced_at is not None for link in links)
    declared = sum(bool(link.declared) or link.resumed_at is not None for link in links)
    delegated = sum(link.delegated_at is not None for link in links)
    yield Note("references", f"Its references: {_tasks(referenced)}.")
    yield Note("declarations", f"What it declared that it used or resumes: {_tasks(declared)}.")
    yield Note("delegations", f"What it delegated: {_tasks(delegated)}.")
    if task.has_input and task.agent not in sight.unmatched and not task.decided(ERASED):
        yield Note("text", "The text of its input, for passages of other tasks' output.")


def not_seen(task: Task, sight: Sight, unresolved: int) -> Iterator[Note]:
    if not task.has_input:
        yield Note("no_input", "Its input never reached the dashboard, so neither did any text or reference in it.")
    if task.decided(ERASED):
        yield Note("erased", "Its text was erased. Only the passages that were found before that are known.")
    elif sight.any_erased:
        yield Note("others_erased", "Text that was erased from other tasks is no longer compared.")
    if task.agent in sight.unmatched:
        yield Note("matching_off", "Text matching is turned off for its agent.")
    if others := [agent for agent in sight.unmatched if agent != task.agent]:
        more = f" and {len(others) - _MOST_NAMED:,} more" if len(others) > _MOST_NAMED else ""
        yield Note("others_matching_off", f"Text matching is turned off for {', '.join(others[:_MOST_NAMED])}{more}.")
    if sight.any_set_aside:
        yield Note("others_set_aside", "The text of a task that is set aside may not have been compared.")
    if unresolved:
        yield Note("unresolved", f"It names {_tasks(unresolved)} whose id is unknown here, or fits several.")
    if task.input_has_files:
        yield Note("files", "Its input has files, which are not compared.")
    if sight.limited:
        yield Note("outside_access", "Text that it shares with agents outside your access is not looked at for you.")
    yield Note("reworded", "Use that was reworded, or too short to be a passage, is never found.")


def _tasks(count: int) -> str:
    return f"{count:,} task{'s' * (count > 1)}" if count else "none"
