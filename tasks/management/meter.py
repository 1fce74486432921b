"""Progress on standard error: a bar on a terminal, and elsewhere a line now and then."""

import sys
import time
from typing import TYPE_CHECKING

from django.core.management.base import OutputWrapper

if TYPE_CHECKING:
    from rich.progress import Progress

_BEFORE_BAR = 0.5  # seconds; quick work needs none
_BETWEEN_LINES = 5.0


class Meter:
    def __init__(self, stderr: OutputWrapper, label: str, total: int | None, unit: str) -> None:
        self._stderr, self._label, self._total, self._unit = stderr, label, total, unit
        self._done = 0
        self._due = time.monotonic() + (_BEFORE_BAR if stderr.isatty() else _BETWEEN_LINES)
        self._bar: Progress | None = None

    def advance(self, amount: int) -> None:
        self._done += amount
        if time.monotonic() < self._due:
            return
        figures = f"{self._done:,}{f' of {self._total:,}' if self._total else ''} {self._unit}"
        if self._stderr.isatty():
            bar = self._bar = self._bar or self._start_bar()
            bar.update(bar.task_ids[0], completed=self._done, figures=figures)
            self._due = time.monotonic() + 0.1
        else:
            self.say(f"{self._label}: {figures}")
            self._due = time.monotonic() + _BETWEEN_LINES

    def say(self, text: str) -> None:
        if self._bar is None:
            self._stderr.write(text, style_func=str)
        else:
            self._bar.console.out(text, highlight=False)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()

    def _start_bar(self) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

        bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[figures]}"),
            TimeRemainingColumn(),
            console=Console(file=sys.stderr),
            transient=True,
            redirect_stdout=False,
        )
        bar.add_task(self._label, total=self._total, figures="")
        bar.start()
        return bar
