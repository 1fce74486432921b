"""When a read waits for derivation. Warnings, checks, edges, the ledger and cancel costs lag a moment behind events.

How long depends on who is reading:

- `for_page`: a page or a dialog waits a moment. It is drawn again soon, and says so if it is behind.
- `for_answer`: whatever is read once and then relied on waits until all is derived. That is the API, a download, a
  statement, and a service before it checks or records anything.
- `for_command`: a command or a job also waits for all text to be compared, since no server may be running to do it.
- `for_cancel`: a cancel that includes other tasks waits a second at most, since they go on spending meanwhile.

Wait before reading derived rows. If a task's state is shown beside them, the wait must come after that state is read,
or a cancel that commits in between shows as canceled with nothing wrong. So such queries take one of these functions
as `wait`, and call it at that point.
"""

from collections.abc import Sequence

from django.db.models import Max

from tasks.clock import now
from tasks.derived import derive, retries
from tasks.derived.passages import matching
from tasks.models.log import TaskRow
from tasks.rules.safety import TEXT_WAITING, WARNINGS_WAITING, Reason
from tasks.rules.units import SECOND

_PAGE_WAIT = 0.2  # seconds
_CANCEL_WAIT = 1.0  # seconds
_SECOND_WAIT = 0.05  # seconds, for a page that has waited once already


def for_page() -> bool:
    """False if the page is behind."""
    return derive.catch_up(_PAGE_WAIT)


def for_spend_page() -> bool:
    """Like `for_page`, and waits for the sums of all spend too, which other pages do not need."""
    return derive.catch_up(_PAGE_WAIT, everything=True)


def for_answer() -> None:
    derive.catch_up()


def for_command() -> None:
    retries.retry_due()
    matching.catch_up()
    derive.catch_up()


def for_cancel() -> bool:
    """False if some links between tasks may be missing."""
    return derive.catch_up(_CANCEL_WAIT, everything=True)


def for_safety_page(pks: Sequence[int]) -> list[Reason]:
    """Like `for_page`, and returns what is still unfinished, which keeps these tasks from being called safe."""
    # A page compares no text itself. On a busy server some text always waits, so the newest need not concern it.
    heard = TaskRow.objects.filter(pk__among=pks).aggregate(at=Max("last_at"))["at"] or 0
    if matching.behind() or matching.owes(heard + SECOND):
        return [TEXT_WAITING]
    return [] if derive.catch_up(_SECOND_WAIT) else [WARNINGS_WAITING]


def for_safety_answer(pks: Sequence[int]) -> list[Reason]:
    """Like `for_answer`, and returns what is still unfinished."""
    asked = now()
    for_answer()
    if matching.owes(asked):
        return [TEXT_WAITING]
    for_answer()  # Only now are all quotes known, so the warnings come after.
    return []
