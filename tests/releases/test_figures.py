"""Spend that the first release stored keeps its figures, although later ones read the same events better."""

import json

import pytest

from tasks.rules.access import COMMAND_LINE
from tasks.services import prices
from tests.files.importing import ingest, lines
from tests.support import events as ev
from tests.usage.helpers import figures
from tests.usage.test_adk_go import call

pytestmark = pytest.mark.django_db


def restore(*events, terms=None):
    logged = {"taskwakeExport": "event", "agent": "worker", "at": ev.stamp(1), "source": "stream", "terms": terms}
    assert ingest(lines(*(logged | {"raw": json.dumps(event)} for event in events))).added == len(events)


def test_calls_of_adk_for_go_stay_a_running_total():
    restore(call(100, 10), call(120, 10))
    assert figures()[:2] == (120, 10)


def test_a_provider_that_was_ignored_changes_nothing_until_a_correction():
    listed = {"model": "deepseek/deepseek-reasoner", "origin": "library", "input": 10**9}
    listed |= {"output": 0, "cache_read": 0, "cache_write": 0}
    spend = ev.spend("t", model="deepseek-r1", provider="ollama", host=[], tokens={"input": 1000})
    restore(spend, terms={"prices": {"deepseek-r1": listed}})
    assert figures()[2:] == (0, "0.001")
    prices.correct_price(COMMAND_LINE, "deepseek-r1", "It ran on our own machine")
    assert figures()[2:] == (1000, None)
