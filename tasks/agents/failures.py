"""The ways in which a call to an agent fails. Each reads as a sentence, and says what to do."""

from tasks.wire.text import clean

_QUOTED = 300


class CallFailed(Exception):
    remedy = "Look at the agent's own log."
    in_doubt = False  # The agent may have acted on the call all the same.

    def __init__(self, text: str, remedy: str | None = None) -> None:
        super().__init__(clean(text))
        self.remedy = remedy or self.remedy


class Unreachable(CallFailed):
    """The call did not reach the agent, or met an HTTP 503, which leaves it `in_doubt`."""

    remedy = "Check that the agent runs, and that its URL can be reached from the dashboard's machine."


class NoAnswer(CallFailed):
    """The call may have reached the agent, but no usable answer came."""

    in_doubt = True


class TooLarge(NoAnswer):
    remedy = "Have the agent give large artifacts by URL, or raise the limit on the size of an event."


class ErrorResponse(CallFailed):
    """The agent answered with an error."""


class Crashed(ErrorResponse):
    """An error that may have come after the work began."""

    in_doubt = True


class Denied(ErrorResponse):
    remedy = "Give the agent's credentials, or correct them, in its settings."


class Unsupported(ErrorResponse):
    pass


class ExtensionNeeded(ErrorResponse):
    remedy = "The dashboard names the extensions that the agent's card marks as required. Mark this one there."


class NotFound(CallFailed):
    def __init__(self) -> None:
        super().__init__(
            "The agent does not know this task, or does not show it to the dashboard's credentials.",
            "Use the credentials of the client that started the task. An agent may also forget tasks on a restart.",
        )


def quoted(text: object) -> str:
    """An agent's own words, kept short."""
    words = " ".join(str(text)[: 4 * _QUOTED].split())
    return f"“{words[:_QUOTED]}{'…' * (len(words) > _QUOTED)}”"
