"""A tally as the API and the downloads give it. Keys and columns are only ever added, at the end."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from tasks.rules.tally import AMOUNTS, ESTIMATES, Tally
from tasks.rules.units import Money, money_text

Record = dict[str, Any]

AMOUNT_KEYS = (*AMOUNTS[:-3], "writtenOff", "undecided", "notCanceled")
_ESTIMATE_KEYS = ("aborted", "withoutUsage", "inFlight", "window")
ESTIMATE_COLUMNS = tuple(f"estimate{key[0].upper()}{key[1:]}" for key in _ESTIMATE_KEYS)
COUNTS = {
    "tasks": "tasks",
    "pendingTasks": "pending",
    "deliveredArtifacts": "delivered",
    "unreportedTasks": "unreported",
    "noChargeInWindowTasks": "silent",
    "unpricedTokens": "unpriced_tokens",
    "droppedEventsTasks": "gaps",
    "tooLateTasks": "too_late",
}
CALL_COUNTS = {
    "abortedCalls": "aborted_calls",
    "inFlightCalls": "in_flight_calls",
    "withoutUsageCalls": "without_usage_calls",
    "unseenCallsTasks": "unseen",
    "estimateUnpricedTokens": "unpriced_estimate",
}
CALL_COLUMNS = ("windowReported", "atLeast", *ESTIMATE_COLUMNS, *CALL_COUNTS)
_DELEGATE_AMOUNTS = {"sinceRequest": "window", "uncertain": "uncertain", "alsoInBefore": "also_before"}
_DELEGATE_COUNTS = {
    "runningTasks": "running",
    "unreportedTasks": "unreported",
    "unknownTasks": "unknown",
    "hiddenTasks": "hidden",
    "unpricedTokens": "unpriced_tokens",
    "estimateUnpricedTokens": "unpriced_estimate",
}
DELEGATE_COLUMNS = (
    *("delegatesSinceRequest", "delegatesUncertain", "delegatesAlsoInBefore", "delegatesEstimate"),
    *("delegatesAtLeast", "delegatesUnpricedTokens", "outlivedTasks"),
)


def of_sum(summed: Tally) -> Record:
    return {"spend": spend(summed), **_counts(summed, COUNTS), **calls(summed), **delegates(summed)}


def delegates(summed: Tally) -> Record:
    """What their delegates spent, each charge once."""
    theirs, outlived = summed.of_delegates, {"outlivedTasks": summed.count("outlived")}
    if not theirs.counts:
        return {"delegates": None, **outlived}
    amounts = [
        {"currency": name, **_texts(_DELEGATE_AMOUNTS, (theirs.amount(name, n) for n in _DELEGATE_AMOUNTS.values()))}
        for name in sorted(theirs.money)
    ]
    counts = {"tasks": theirs.count("tasks"), "ownCancelTasks": theirs.count("own_cancel")}
    return {"delegates": {**counts, "spend": amounts, **delegates_lack(theirs)}, **outlived}


def delegates_lack(theirs: Tally) -> Record:
    """What stands beside the delegates' reported spend."""
    estimate = {name: money_text(theirs.estimate(name, "missing") or 0) for name in sorted(theirs.estimates)}
    return {"atLeast": _lacks_spend(theirs), "estimate": estimate, **_counts(theirs, _DELEGATE_COUNTS)}


def _lacks_spend(theirs: Tally) -> bool:
    return any(map(theirs.count, ("lower_bound", "unreported", "unknown", "hidden", "unpriced_tokens")))


def _delegate_columns(summed: Tally, currency: str, counted: bool) -> Record:
    theirs = summed.of_delegates
    amounts = [
        *(theirs.amount(currency, name) for name in _DELEGATE_AMOUNTS.values()),
        theirs.estimate(currency, "missing"),
    ]
    counts = (theirs.count("unpriced_tokens"), summed.count("outlived")) if counted else (None, None)
    exact = (None if amount is None else Decimal(money_text(amount)) for amount in amounts)
    return dict(zip(DELEGATE_COLUMNS, (*exact, _lacks_spend(theirs), *counts), strict=True))


def spend(summed: Tally) -> list[Record]:
    return [{"currency": currency, **_reported(summed, currency)} for currency in sorted(summed.money)]


def calls(summed: Tally) -> Record:
    """What stands beside the reported spend."""
    estimate = [
        {"currency": currency, **_texts(_ESTIMATE_KEYS, _estimates(summed, currency))}
        for currency in sorted(summed.estimates)
    ]
    return {"atLeast": summed.is_lower_bound, "estimate": estimate, **_counts(summed, CALL_COUNTS)}


def row(summed: Tally, currency: str, counted: bool = True) -> Record:
    """Every column that a table may have, for one currency. What is not known is None."""
    figures = _reported(summed, currency) | _texts(ESTIMATE_COLUMNS, _estimates(summed, currency))
    counts = _counts(summed, COUNTS | CALL_COUNTS)
    return {
        "currency": currency,
        "atLeast": summed.is_lower_bound,
        **{key: Decimal(value) if isinstance(value, str) else value for key, value in figures.items()},
        **(counts if counted else dict.fromkeys(counts)),
        **_delegate_columns(summed, currency, counted),
    }


def rows(summed: Tally, columns: Sequence[str]) -> list[list[Any]]:
    """One for each currency. Counts are on the first only, so that a column can be added up."""
    found = (row(summed, currency, counted=not index) for index, currency in enumerate(summed.currencies or [""]))
    return [[each[column] for column in columns] for each in found]


def _reported(summed: Tally, currency: str) -> Record:
    amounts = _texts(AMOUNT_KEYS, (summed.amount(currency, name) for name in AMOUNTS))
    requested = summed.count("tasks") > summed.count("unrequested")
    return amounts | {"windowReported": amounts["window"] is not None if requested else None}


def _estimates(summed: Tally, currency: str) -> list[Money | None]:
    return [summed.window_cost(currency) if name == "window" else summed.estimate(currency, name) for name in ESTIMATES]


def _texts(keys: Iterable[str], amounts: Iterable[Money | None]) -> Record:
    return {key: None if amount is None else money_text(amount) for key, amount in zip(keys, amounts, strict=True)}


def _counts(summed: Tally, names: dict[str, str]) -> Record:
    return {key: summed.count(name) for key, name in names.items()}
