"""Each action gives the same result and one audit entry, by page and by API, and a repeated call changes nothing."""

from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import pytest
from django.db import transaction
from django.test import TestCase

from tasks.models.access import AuditEntry
from tasks.models.log import EventRow
from tasks.models.outbox import Attempt
from tests.actions.walk import ACTOR, Browser, Script

AREAS = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if not path.stem.startswith(("test_", "walk")))
ACTIONS = [action for area in AREAS for action in import_module(f"tests.actions.{area}").ACTIONS]
ROLE_BELOW = {"operator": "viewer", "admin": "operator"}


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def take(act, actor):
    """Returns the answer, and the audit entries that it wrote."""
    earlier = list(AuditEntry.objects.values_list("pk", flat=True))
    with TestCase.captureOnCommitCallbacks(execute=True):
        answer = act(actor)
    return answer, list(AuditEntry.objects.exclude(pk__in=earlier).order_by("pk").values_list("actor", "action"))


@pytest.mark.django_db
@pytest.mark.parametrize("action", ACTIONS, ids=lambda action: action.name)
def test_page_and_api_agree(action):
    action.prepare()
    expected = [(ACTOR, name) for name in (action.audit, *action.also)]
    with undone():
        browser, before = Browser(action.role), action.result()
        assert take(action.by_page, browser)[1] == expected
        by_page = action.result()
        assert by_page != before

    if action.role in ROLE_BELOW:
        with undone():
            answer, entries = take(action.by_api, Script(ROLE_BELOW[action.role]))
            assert (answer.status_code, entries) == (403, [])

    script = Script(action.role)
    first, entries = take(action.by_api, script)
    assert first.status_code < 300, first.content
    assert (action.result(), entries, first.json()["repeat"]) == (by_page, expected, False)

    stored = EventRow.objects.count(), Attempt.objects.count()
    again, entries = take(action.by_api, script)
    assert again.status_code < 300, again.content
    assert (action.result(), entries, again.json()["repeat"]) == (by_page, [], True)
    assert (EventRow.objects.count(), Attempt.objects.count()) == stored
