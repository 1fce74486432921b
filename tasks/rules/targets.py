"""The outcome for one target of a bulk cancel. It is "canceled" only once the agent reports that state."""

from typing import Literal, NamedTuple, TypeAlias

from tasks.rules.units import Time

Role: TypeAlias = Literal["task", "delegate", "dependent", "selected"]
Handled: TypeAlias = Literal["", "requested", "ended_first", "no_url"]  # "": its turn has not come

# What needs a person comes first.
OUTCOMES = (
    *("not_honored", "refused", "not_found", "expired", "no_url", "no_answer", "unreachable", "not_requested"),
    *("withdrawn", "waiting", "requested", "canceled", "ended_first"),
)


class Progress(NamedTuple):
    handled: Handled
    state: str
    ended_at: Time | None
    result: str | None  # of its latest attempt
    cancel: str | None  # the task's own outcome


def outcome(progress: Progress, requested_at: Time) -> str:
    handled, state, ended_at, result, cancel = progress
    if handled != "requested":
        return handled or "not_requested"
    if ended_at is None:
        return {"accepted": "requested", "unneeded": "withdrawn"}.get(result or "", result or "waiting")
    if ended_at < requested_at:  # It had already ended, but we heard of that after the request.
        return "ended_first"
    if state == "canceled":
        return "canceled"
    return "not_honored" if cancel == "not_honored" else "ended_first"
