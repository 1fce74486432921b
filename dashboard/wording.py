"""The words for figures and states. None of them claims more than is known."""

from collections.abc import Collection, Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple

from tasks.queries.decisions import POLICY_MEANINGS
from tasks.queries.tasks import TaskWarning
from tasks.rules import artifacts, calls, events
from tasks.rules.checks import CHECKS
from tasks.rules.spend import parts
from tasks.rules.task import SAID, Estimate, ModelCall, Task
from tasks.rules.units import SECOND, UNIT, Money


class Label(NamedTuple):
    text: str
    tone: str
    icon: str
    meaning: str = ""


STATES = {
    "submitted": Label("Submitted", "neutral", "submitted"),
    "working": Label("Working", "info", "working"),
    "input-required": Label("Input required", "warn", "waiting"),
    "auth-required": Label("Auth required", "warn", "lock"),
    "pending": Label("Cancel requested", "warn", "pending", "The agent has not said that the task ended."),
    "completed": Label("Completed", "good", "completed"),
    "canceled": Label("Canceled", "neutral", "canceled"),
    "failed": Label("Failed", "bad", "failed"),
    "rejected": Label("Rejected", "bad", "rejected"),
    "unknown": Label("Unknown", "neutral", "unknown", "The agent has not reported a state."),
    events.BARE_MESSAGE: Label("Message", "neutral", "info", "The agent answered with a message, and made no task."),
}
DOUBTS = {
    "lost": Label("Lost", "bad", "unknown", "The agent, when asked, did not know this task."),
    "stalled": Label("Stalled", "warn", "waiting", "It has been silent, or waiting, past its agent's limit."),
}
OUTCOMES = {
    "pending": "Cancel requested",
    "honored": "Cancel honored",
    "not_honored": "Cancel not honored",
    "too_late": "Cancel too late or undelivered",
}
LEVELS = {
    "confirmed": Label("Used interim output", "bad", "warning", "It declared that it used an artifact of that task."),
    "likely": Label("May have used", "warn", "warning", "It referenced that task, whose output was within its reach."),
    "inherited": Label("Built on", "warn", "lineage", "It rests on another task that carries this warning."),
    "at_risk": Label("At risk", "warn", "pending", "It will be warned if that task ends canceled."),
    "possible": Label("Referenced", "neutral", "info", "Frameworks add such references to every follow-up."),
    "resumed": Label("Resumes", "info", "resume", "It declared that it resumes that task."),
}
NO_OUTPUT = Label(
    "Went on without", "warn", "warning", "It delegated to that task, and went on with none of its output in reach."
)
EVIDENCE = {"declared": "Declared use", "passage": "Passage", "delegation": "Delegation", "reference": "Reference"}
ARTIFACTS = {
    "whole": Label("Whole", "good", "completed", "Its last chunk arrived, or the task completed."),
    "open": Label("Open", "info", "working", "More may come."),
    "cut": Label("Cut", "bad", "cut", "The task ended before its last chunk."),
    "unknown": Label("May be incomplete", "neutral", "unknown", "Nothing says whether it was finished."),
    "unverified": Label("Unverified", "warn", "unknown", "It was finished, but some chunks may not have arrived."),
    "copy": Label("Cut in an earlier task", "bad", "cut", "The server listed that task's unfinished artifact again."),
}
REVIEWED = {
    "safe": "marked safe",
    "cleared": "cleared",
    "discarded": "result discarded",
    "redone": "redone",
}
DISCARDED = Label("Discarded: do not use", "bad", "rejected", "Nothing was deleted.")
PARTS = {
    "before": "Before the request",
    "window": "In the window",
    "after": "After the end",
    "uncertain": "Uncertain",
}
POLICIES = {
    name: Label(name.capitalize(), "bad" if name == "discard" else "neutral", "", meaning)
    for name, meaning in POLICY_MEANINGS.items()
}
USES = {
    "discarded": Label("Discarded: do not use", "bad", "rejected"),
    "safe": Label("Marked safe", "good", "completed"),
    "usable": Label("Usable", "good", "completed"),
    "undecided": Label("Undecided", "warn", "unknown"),
    "unfinished": Label("Not whole", "neutral", "cut"),
    "unverified": ARTIFACTS["unverified"],
}
REVIEW_STANDINGS = {
    "open": Label("To review", "warn", "review"),
    "reopened": Label("Reopened", "bad", "review", "The evidence has grown since it was reviewed."),
    "redo": Label("To redo", "warn", "resume"),
    "safe": Label("Safe", "good", "completed"),
    "discarded": Label("Discarded", "neutral", "rejected"),
    "redone": Label("Redone", "good", "resume"),
    "cleared": Label("Cleared", "good", "completed", "It rests only on artifacts that are marked safe."),
}
SAFETY = {
    True: Label("Safe to build on", "good", "completed"),
    False: Label("Not safe to build on", "bad", "warning"),
    None: Label("Safety not known", "neutral", "unknown"),
}
MOMENTS = {
    "before": Label("Before the request", "neutral", ""),
    "window": Label("In the window", "warn", "", "After the cancel was requested, and before the task ended."),
    "after": Label("After the end", "bad", ""),
    "unknown": Label("Before the end", "neutral", "", "When the cancel was requested is not known."),
}
CALL_STATES = {
    "finished": Label("Finished", "neutral", "completed"),
    "failed": Label("Failed", "neutral", "failed", "The provider refused it or was never reached. It is not billed."),
    "lost": Label("End unknown", "warn", "unknown", "Its reporter went away or fell silent while it was in flight."),
    "aborted": Label("Aborted", "bad", "cut", "It was given up after the request went out. Providers bill that."),
    "inFlight": Label("In flight", "info", "working"),
}
SOURCES = {
    events.REPORTER: "Reporter in the agent",
    events.CLIENT: "Reporter in a caller",
    events.STREAM: "Our subscription",
    events.PUSH: "Push notifications",
    events.POLL: "Polling",
    events.FILE: "Imported file",
    events.REPLY: "Reply to our call",
    events.OTLP: "OpenTelemetry",
    events.OPERATOR: "This dashboard",
}

_BY_EVIDENCE: dict[tuple[str, str | None], Label] = {
    ("confirmed", "passage"): LEVELS["confirmed"]._replace(meaning="Its input holds a passage of that task's output."),
    ("likely", "delegation"): LEVELS["likely"]._replace(
        meaning="It delegated to that task, whose output was within its reach."
    ),
    ("likely", "passage"): LEVELS["likely"]._replace(
        meaning="That task's output was within its reach, and its input holds words that may be from there."
    ),
    ("possible", "passage"): Label(
        "May quote", "neutral", "info", "The words match, but another task wrote them too, or a chat resent them."
    ),
}
_ON_DISCARDED = {
    "confirmed": "Used discarded output",
    "likely": "May have used discarded output",
    "inherited": "Built on discarded output",
}
_WIDE = Context(prec=60)  # Sums have no bound.


def state_of(state: str, outcome: str | None = None, doubt: str | None = None) -> Label:
    if outcome == "pending":
        return STATES["pending"]
    return DOUBTS[doubt] if doubt else STATES[state]


def task_state(task: Task) -> Label:
    return state_of(events.BARE_MESSAGE if task.is_bare_message else task.state, task.outcome, task.doubt)


def output_name(task: Task, artifact_id: str) -> str:
    if artifact_id == SAID:
        return "What it said"
    output = task.artifacts.get(artifact_id)
    return (output and output.title) or artifact_id


def artifact_status(task: Task, artifact_id: str, cut_copies: Collection[str] = ()) -> str:
    """A key of ARTIFACTS. A page does not call whole what is only known to have been finished."""
    if artifact_id in cut_copies:
        return "copy"
    output = task.artifacts[artifact_id]
    found = artifacts.status(task, output)
    return "unverified" if found == "whole" and output.may_lack_chunks else found


def level_label(warning: TaskWarning) -> Label:
    if warning.no_output and warning.level == "likely":
        return NO_OUTPUT
    return _BY_EVIDENCE.get((warning.level, warning.evidence), LEVELS[warning.level])


def warning_label(warning: TaskWarning) -> Label:
    label = level_label(warning)
    if warning.discarded and warning.level in _ON_DISCARDED:
        label = label._replace(text=_ON_DISCARDED[warning.level], tone="bad")
    if warning.standing in REVIEWED:
        return label._replace(text=f"{label.text}: {REVIEWED[warning.standing]}", tone="neutral")
    return label


def check_label(name: str, open: bool = True) -> Label:
    if not open:
        return Label(f"{CHECKS[name].title}: acknowledged", "neutral", "failed-check")
    return Label(CHECKS[name].title, "warn" if name == "no_policy" else "bad", "failed-check")


def most_serious_first(labels: Iterable[Label]) -> list[Label]:
    return sorted(labels, key=lambda label: {"bad": 0, "warn": 1}.get(label.tone, 2))


def money(amount: Money, currency: str = "USD", rounding: str = ROUND_HALF_UP) -> str:
    """Cents from one unit up; below that, enough digits that a fraction of a cent is never 0.00."""
    size = abs(amount)
    places = 2 if size >= UNIT else min(9, max(4, 12 - len(str(size))))
    rounded = Decimal(size).scaleb(-9, _WIDE).quantize(Decimal(1).scaleb(-places), rounding, _WIDE)
    whole, fraction = f"{rounded:,f}".split(".")
    digits = f"{whole}.{fraction.rstrip('0'):0<2}"
    return ("-" if amount < 0 else "") + (f"${digits}" if currency == "USD" else f"{digits} {currency}")


def between(least: Money, most: Money | None, currency: str) -> str:
    """Bounds are rounded outwards."""
    if most == least:
        return money(least, currency)
    low = money(least, currency, ROUND_FLOOR)
    return f"at least {low}" if most is None else f"{low} to {money(most, currency, ROUND_CEILING)}"


def duration(micros: int) -> str:
    """Clocks that run are worded by `duration` in static/js/time.js, in the same units."""
    micros = max(0, micros)
    if 0 < micros < SECOND:
        return f"{micros // 1000 or '<1'} ms"
    if micros < 60 * SECOND:
        return f"{micros // 100_000 / 10:g} s"
    minutes, seconds = divmod(micros // SECOND, 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours} h"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {seconds} s"


def unpriced(tokens: int) -> str:
    return f"{tokens:,} unpriced token{'' if tokens == 1 else 's'}"


class Total(NamedTuple):
    """A task's reported spend, and why it may have spent more."""

    figure: str  # empty if none was reported
    reasons: tuple[str, ...]

    @property
    def at_least(self) -> bool:
        return bool(self.figure and self.reasons)

    @property
    def why(self) -> str:
        return ", ".join(self.reasons)

    def __str__(self) -> str:
        return f"at least {self.figure}" if self.at_least else self.figure or "not reported"


def total(task: Task) -> Total:
    reasons = shortfalls(task)
    rounding = ROUND_FLOOR if reasons else ROUND_HALF_UP
    figures = [money(ledger.total, currency, rounding) for currency, ledger in sorted(task.ledgers.items())]
    if task.unpriced and task.unpriced.total:
        figures.append(unpriced(task.unpriced.total))
    return Total(" + ".join(figures), reasons)


def total_spend(task: Task) -> str:
    return str(total(task))


def model_calls(count: int) -> str:
    return f"{count:,} call{'' if count == 1 else 's'}"


def shortfalls(task: Task) -> tuple[str, ...]:
    """Why a task's total is only a lower bound. Empty if it is not."""
    if not calls.is_lower_bound(task):
        return ()
    if (counts := calls.counts(task)) is None:
        return ("nobody sees its model calls",)
    lost = task.calls.lost if task.calls else 0
    some = {
        "last seen in flight" if task.doubt else "in flight": counts.in_flight,
        "aborted": counts.aborted - lost,
        "whose end is unknown": lost,
        "with no usage": counts.without_usage,
    }
    return tuple(f"{model_calls(count)} {how}" for how, count in some.items() if count)


def estimated(estimate: Estimate | None) -> str:
    """Empty if there is none. Whatever shows it must call it an estimate."""
    if not estimate:
        return ""
    figures = [money(amount, currency) for currency, amount in sorted(estimate.money.items())]
    if estimate.unpriced:
        figures.append(unpriced(estimate.unpriced))
    return "≈\N{NO-BREAK SPACE}" + " + ".join(figures)


def missing_estimate(task: Task) -> str:
    """Of all that the task's total lacks."""
    return estimated(calls.estimate(task).missing)


def window_estimate(task: Task) -> str:
    """Worded to stand beside `window_spend`, which it is no part of."""
    if not (figure := estimated(calls.estimate(task).window)):
        return ""
    ledgers = [*task.ledgers.values(), *filter(None, [task.unpriced])]
    if any(ledger.uncertain for ledger in ledgers):
        return f"{figure} above the least"
    return f"{figure} more" if any(ledger.window for ledger in ledgers) else figure


def call_text(call: ModelCall) -> str:
    length = duration(call.at - call.since)
    how = {"inFlight": "in flight for", "lost": "last heard of after"}.get(call.state, f"{call.state} after")
    text = f"Call {f'to {call.model[:80]} ' if call.model else ''}{how} {length}"
    return f"{text}. Estimate: {estimated(call.estimate)}" if call.estimate else text


def at_least(least: Money, most: Money, currency: str) -> str:
    """What was reported, where calls are missing from it, so that even `most` is no upper bound."""
    return between(least, None, currency) if least == most else f"at least {between(least, most, currency)}"


def window_spend(task: Task, lower_bound: bool = False) -> str:
    window = task.window
    if window is None:
        return "no window"
    if window.start is None:
        return "not known"
    figures = []
    for currency, ledger in sorted(task.ledgers.items()):
        if lower_bound and (ledger.window_reported or ledger.window or ledger.uncertain):
            figures.append(at_least(ledger.window, ledger.window + ledger.uncertain, currency))
        elif ledger.uncertain:
            least = money(ledger.window, currency, ROUND_FLOOR)
            most = money(ledger.window + ledger.uncertain, currency, ROUND_CEILING)
            figures.append(f"at least {least}, at most {most}")
        elif ledger.window_reported or ledger.window:
            figures.append(money(ledger.window, currency))
    if task.unpriced:
        tokens = parts(task.unpriced, window)
        if count := (tokens.window or 0) + (tokens.uncertain or 0):
            figures.append(("up to " if tokens.uncertain else "") + unpriced(count))
    return " + ".join(figures) or "none reported"


def part_spend(task: Task, name: str) -> str:
    """One of the four parts, in every currency."""
    if name == "window":
        return window_spend(task)
    if name == "before" and task.requested_at is None:
        return "not known"
    amounts = {currency: getattr(parts(ledger, task.window), name) for currency, ledger in sorted(task.ledgers.items())}
    figures = [money(amount, currency) for currency, amount in amounts.items() if amount]
    if task.unpriced and (tokens := getattr(parts(task.unpriced, task.window), name) or 0) > 0:
        figures.append(unpriced(tokens))
    return " + ".join(figures) or "none reported"
