"""The names of the figures, and the way from each to its tasks."""

from typing import NamedTuple
from urllib.parse import urlencode

from django.urls import reverse

from dashboard import wording
from tasks.queries.spending import Selection
from tasks.rules.tally import Tally
from tasks.rules.units import rfc3339

MARKS = {
    "tasks": "Canceled or asked to cancel",
    **wording.OUTCOMES,
    "unrequested": "Canceled with no known request",
    "undecided": "Canceled with no policy",
    "active": "Active after cancel",
    "thrown": "With spend that was thrown away",
    "cut": "With a cut artifact",
    "delivered": "With a delivered artifact",
    "unreported": "No spend reported",
    "silent": "No charge reported in the window",
    "unpriced": "With unpriced tokens",
    "gaps": "With dropped events",
}
_LACKS = {
    "pending": "not yet ended, and may still spend",
    "unreported": "reported no spend at all, which is not zero",
    "silent": "reported no charge in the window; an aborted call often reports nothing",
    "unpriced": "used {tokens}, which no amount includes",
    "unrequested": "canceled with no known request: no time to stop, and spend up to the end is uncertain",
    "gaps": "lost events on the way here",
    "too_late": "had ended before the request came: left out",
}


class Lack(NamedTuple):
    tasks: int
    text: str
    url: str


def tasks_url(selection: Selection, only: str = "") -> str:
    given = {"since": rfc3339(selection.since), "until": rfc3339(selection.until)}
    given |= {"agent": selection.agent, "type": selection.type, "only": only}
    return f"{reverse('spend-tasks')}?{query(given)}"


def query(given: dict[str, str]) -> str:
    return urlencode({name: value for name, value in given.items() if value})


def narrowed(selection: Selection, by: str, name: str) -> Selection:
    return selection._replace(agent=name) if by == "agent" else selection._replace(type=name)


def lacks(summed: Tally, selection: Selection) -> list[Lack]:
    tokens = wording.unpriced(summed.count("unpriced_tokens"))
    return [
        Lack(summed.count(mark), text.format(tokens=tokens), tasks_url(selection, mark))
        for mark, text in _LACKS.items()
        if summed.count(mark)
    ]
