"""The one exception for a request that cannot be met. Pages, the API and commands each show it in their own way."""

from http import HTTPStatus
from typing import Final

INVALID: Final = HTTPStatus.BAD_REQUEST  # what was entered is wrong
FORBIDDEN: Final = HTTPStatus.FORBIDDEN
NOT_FOUND: Final = HTTPStatus.NOT_FOUND  # also for what lies outside the caller's access
CONFLICT: Final = HTTPStatus.CONFLICT  # it does not fit how things stand now
UNREACHABLE: Final = HTTPStatus.UNPROCESSABLE_ENTITY  # the agent has no URL


class Refused(Exception):
    """Nothing was changed. The text says why."""

    def __init__(self, text: str, status: HTTPStatus = CONFLICT) -> None:
        super().__init__(text)
        self.status = status


def unknown_task() -> Refused:
    return Refused("No such task is known, or its agent is outside your access.", NOT_FOUND)


def task_ended(state: str) -> Refused:
    return Refused(f"The task has already ended: it is {state}.")


def no_task() -> Refused:
    return Refused("The request was answered by a message, so there is no task to cancel.")


def no_url(agent: str) -> Refused:
    return Refused(f"No URL is registered for the agent {agent}, so nothing can be sent to it.", UNREACHABLE)
