"""The names of the figures, and the way from each to its tasks."""

from typing import NamedTuple
from urllib.parse import urlencode

from django.template.defaultfilters import pluralize
from django.urls import reverse

from dashboard import wording
from tasks.queries.spending import Selection
from tasks.rules.tally import Tally
from tasks.rules.task import Estimate, Ledger, Task
from tasks.rules.units import Money, rfc3339

MARKS = {
    "tasks": "Canceled or asked to cancel",
    **wording.OUTCOMES,
    "unrequested": "Canceled with no known request",
    "undecided": "Canceled with no policy",
    "active": "Active after cancel",
    "delegated": "With delegates",
    "outlived": "Outlived by a delegate",
    "thrown": "With spend that was thrown away",
    "cut": "With a cut artifact",
    "delivered": "With a delivered artifact",
    "unreported": "No spend reported",
    "silent": "No charge reported in the window",
    "unpriced": "With unpriced tokens",
    "gaps": "With dropped events",
    "lower_bound": "With a total that is a lower bound",
    "aborted": "With an aborted call",
    "in_flight": "With a call in flight",
    "without_usage": "With a call that reported no usage",
    "unseen": "Canceled, and nobody sees their calls",
}
# Why a sum is "at least": the mark of the tasks, what is counted, and the words for it.
_REASONS = {
    "aborted": ("aborted_calls", "{count:,} aborted call{s}"),
    "in_flight": ("in_flight_calls", "{count:,} call{s} in flight"),
    "without_usage": ("without_usage_calls", "{count:,} finished call{s} with no usage"),
    "unseen": ("unseen", "{count:,} canceled task{s} whose calls nobody sees"),
}
_LACKS = {
    "pending": "not yet ended, and may still spend",
    "unreported": "reported no spend at all, which is not zero",
    "silent": "reported no charge in the window; an aborted call often reports nothing",
    "unpriced": "used {tokens}, which no amount includes",
    "unrequested": "canceled with no known request: no time to stop, and spend up to the end is uncertain",
    "gaps": "lost events on the way here",
    "too_late": "had ended before a request reached the agent: left out",
}

_DELEGATES_LACK = {
    "unreported": "{:,} reported no spend at all.",
    "own_cancel": "{:,} counted with a cancel of their own.",
    "unknown": "Leaves out {:,} never heard of.",
    "hidden": "Leaves out {:,} outside your access.",
    "running": "{:,} still running.",
}


class Delegates(NamedTuple):
    """What delegates spent since the request, in words."""

    text: str
    estimate: str
    lacks: str


class Lack(NamedTuple):
    tasks: int
    text: str
    url: str


class Reason(NamedTuple):
    mark: str
    text: str
    url: str


class Estimates(NamedTuple):
    """In words, each empty if there is none. `window` may overlap `missing` and uncertain spend."""

    missing: str  # what the total lacks
    window: str  # what the windows' reported spend lacks

    def __bool__(self) -> bool:
        return bool(self.missing or self.window)


def tasks_url(selection: Selection, only: str = "") -> str:
    given = {"since": rfc3339(selection.since), "until": rfc3339(selection.until)}
    given |= {"agent": selection.agent, "type": selection.type, "only": only}
    return f"{reverse('spend-tasks')}?{query(given)}"


def query(given: dict[str, str]) -> str:
    return urlencode({name: value for name, value in given.items() if value})


def narrowed(selection: Selection, by: str, name: str) -> Selection:
    return selection._replace(agent=name) if by == "agent" else selection._replace(type=name)


def reported(least: Money, most: Money, currency: str, summed: Tally) -> str:
    return (wording.at_least if summed.is_lower_bound else wording.between)(least, most, currency)


def reasons(summed: Tally, selection: Selection | None = None) -> list[Reason]:
    """Why the sum is a lower bound. With a selection, each leads to its tasks."""
    return [
        Reason(mark, text.format(count=count, s=pluralize(count)), tasks_url(selection, mark) if selection else "")
        for mark, (name, text) in _REASONS.items()
        if (count := summed.count(name))
    ]


def estimate(summed: Tally, currency: str | None = None) -> Estimates:
    """In one currency, or else in each."""
    currencies, tokens = [currency] if currency else summed.estimates, summed.count("unpriced_estimate")
    missing, window = (
        {each: amount for each in currencies if (amount := summed.estimate(each, name))}
        for name in ("missing", "window")
    )
    return Estimates(wording.estimated(Estimate(missing, tokens, tokens)), wording.estimated(Estimate(window)))


def delegates(theirs: Tally | None, currency: str | None = None) -> Delegates | None:
    """In one currency, or else in each. None if there are no delegates."""
    if theirs is None or not theirs.counts:
        return None
    ledgers = {
        name: Ledger(window=since, uncertain=theirs.amount(name, "uncertain") or 0, window_reported=True)
        for name in ([currency] if currency else theirs.money)
        if (since := theirs.amount(name, "window")) is not None
    }
    tokens = Ledger(window=max(0, theirs.count("unpriced_tokens")))
    text = wording.window_spend(Task("", "", requested_at=0, ledgers=ledgers, unpriced=tokens), theirs.is_lower_bound)
    if currency and ledgers and not tokens.window:  # As the figures beside it on the Spend page.
        own = ledgers[currency]
        text = reported(own.window, own.window + own.uncertain, currency, theirs)
    if theirs.count("tasks") == theirs.count("own_cancel") and not (ledgers or tokens.window):
        text = "not known" if theirs.count("unknown") or theirs.count("hidden") else "counted as cancels"
    lacking = (said.format(count) for name, said in _DELEGATES_LACK.items() if (count := theirs.count(name)))
    return Delegates(text, estimate(theirs, currency).missing, " ".join(lacking))


def lacks(summed: Tally, selection: Selection) -> list[Lack]:
    tokens = wording.unpriced(summed.count("unpriced_tokens"))
    return [
        Lack(summed.count(mark), text.format(tokens=tokens), tasks_url(selection, mark))
        for mark, text in _LACKS.items()
        if summed.count(mark)
    ]
