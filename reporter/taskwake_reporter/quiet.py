"""Errors in reporting are logged, and never raised into the agent's code."""

import functools
import logging
from collections.abc import Callable
from typing import ParamSpec

log = logging.getLogger("taskwake_reporter")

P = ParamSpec("P")


def never_raises(function: Callable[P, None]) -> Callable[P, None]:
    @functools.wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            function(*args, **kwargs)
        except Exception as error:
            log.warning("Taskwake could not report (%s): %r", function.__name__, error)

    return guarded
