"""A page that is refreshed many times a second reads and renders only the panels whose inputs have changed.

Inputs cannot tell of everything, such as the time or a setting. So a feed that has skipped a panel draws them all
within `KEPT_FOR`, whether or not a hint comes.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from django.utils.safestring import SafeString

Context: TypeAlias = dict[str, Any]

KEPT_FOR = 1.0  # seconds


class Panel(NamedTuple):
    """One region of a page. Both functions get the view's context, with what the panels before it have added."""

    template: str
    inputs: Callable[[Context], object] = lambda page: None  # Cheap, and compared with ==. None: draw it in any case.
    read: Callable[[Context], Context] = lambda page: {}  # what it adds to the context


class Drawn(NamedTuple):
    inputs: object
    read: Context
    html: SafeString


class Kept:
    """What one feed has drawn lately."""

    def __init__(self) -> None:
        self.until = time.monotonic() + KEPT_FOR
        self.panels: dict[str, Drawn] = {}
        self.skipped: set[str] = set()  # in the last rendering

    def still_good(self, panel: Panel, inputs: object) -> Drawn | None:
        last = self.panels.get(panel.template)
        return last if last and inputs is not None and last.inputs == inputs else None
