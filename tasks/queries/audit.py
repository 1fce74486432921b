"""Searching the audit log."""

import json
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from typing import Any

from django import forms
from django.db.models import Q

from tasks.models.access import AuditEntry
from tasks.queries import paging
from tasks.queries.filters import FilterForm, Search, Text
from tasks.rules.periods import DAY
from tasks.rules.units import Time, money_text, to_time

_SEARCHED = ("actor", "actor_key", "action", "subject", "detail")
_MOST_WORDS = 20


class AuditFilters(FilterForm):
    q = Search(label="Search", widget=forms.SearchInput)
    action = Text(widget=forms.Select)
    since = forms.DateField(label="From (UTC)", required=False, widget=forms.DateInput(attrs={"type": "date"}))
    until = forms.DateField(label="Through (UTC)", required=False, widget=forms.DateInput(attrs={"type": "date"}))

    def page(self, cursor: str | None, limit: int) -> paging.Page[AuditEntry]:
        """Newest first. Every word must be found, in any column."""
        given, entries = self.cleaned_data, AuditEntry.objects.filter(**self.lookups({"action": "action"}))
        for word in given["q"].split()[:_MOST_WORDS]:
            entries = entries.filter(Q(*((f"{column}__has", word) for column in _SEARCHED), _connector=Q.OR))
        if given["since"]:
            entries = entries.filter(at__gte=_midnight(given["since"]))
        if given["until"]:
            entries = entries.filter(at__lt=_midnight(given["until"]) + DAY)
        page = paging.page(entries, cursor, limit, paging.BY_ID)
        for entry in page[0]:
            if entry.action == "alerts.limit":  # Release 0.1.0 logged billionths, and the log is never rewritten.
                entry.detail = json.dumps(limits_with_units(json.loads(entry.detail)))
        return page


def limits_with_units(figures: Mapping[str, Any]) -> dict[str, Any]:
    """An alert limit's figures as a person reads them. Those that are text already stay."""
    return {
        name: (f"{figure} s" if name == "silence" else f"{money_text(figure)} {figures['currency']}")
        if isinstance(figure, int)
        else figure
        for name, figure in figures.items()
    }


def actions() -> list[str]:
    return list(AuditEntry.objects.order_by("action").values_list("action", flat=True).distinct())


def _midnight(day: date) -> Time:
    return to_time(datetime.combine(day, time(), UTC))
