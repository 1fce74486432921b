"""Logs hold digests of facts, by which a repeated event is known. So a fact's digest never changes with a release."""

from msgspec.structs import replace

from tasks.rules.events import Body, Event, Message, Snapshot


def facts(event: Event) -> tuple[Body, list[Body]]:
    """Its body and what it carries, less all that the first release did not read."""
    carried = event.carried[: len(event.carried) - event.inferred]
    return _as_first_read(event.body), [_as_first_read(fact) for fact in carried]


def _as_first_read(fact: Body) -> Body:
    if type(fact) is Message:
        return replace(fact, data="", tool_call=False, has_files=False)
    return replace(fact, message_id=None) if type(fact) is Snapshot else fact
