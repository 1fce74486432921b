"""The base form and the fields for filters. A page, the API and a command all read their parameters with one form."""

import re
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS

from tasks.rules.refusals import INVALID, Refused
from tasks.rules.units import MOST_MONEY, SECOND, Money, Time, to_money, to_time
from tasks.wire.text import clean

LONGEST_SEARCH = 512  # characters
_SECONDS = {"m": 60, "h": 3600, "d": 86_400}


class FilterForm(forms.Form):
    """Always valid once it is made: the first error is raised as a refusal. Unknown parameters are ignored."""

    error_format = "{name}: {error}"

    def __init__(self, params: Mapping[str, Any] | None = None, /, **values: str) -> None:
        super().__init__(params or values)
        for name, (error, *_) in self.errors.items():
            text = error if name == NON_FIELD_ERRORS else self.error_format.format(name=name, error=error)
            raise Refused(str(text), INVALID)

    def given(self) -> dict[str, str]:
        """The parameters that were set, as text for a link."""
        return {
            name: value if isinstance(value, str) else clean(self.data[name])
            for name, value in self.cleaned_data.items()
            if value not in ("", None)
        }

    def lookups(self, by_field: Mapping[str, str]) -> dict[str, Any]:
        """Arguments for `QuerySet.filter`: for each of these fields that was set, its lookup and its value."""
        return {by_field[name]: self.cleaned_data[name] for name in self.given() if name in by_field}


class Optional(forms.Field):
    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)


class Text(Optional):
    """Cleaned as stored text is, so that the two can be compared. Spaces are kept, since an id may have them."""

    def to_python(self, value: Any) -> str:
        return clean(value or "")


class Search(Text):
    def to_python(self, value: Any) -> str:
        if len(text := super().to_python(value).strip()) > LONGEST_SEARCH:
            raise forms.ValidationError(f"a search is at most {LONGEST_SEARCH} characters")
        return text


class Choice(Text):
    def __init__(self, choices: Collection[str], **options: Any) -> None:
        super().__init__(**options)
        self.choices = list(choices)

    def validate(self, value: str) -> None:
        if value and value not in self.choices:
            raise forms.ValidationError(f"{value[:80]!r} is not one of {', '.join(self.choices)}")


class Moment(Optional):
    """An ISO 8601 date or time, in UTC unless it has an offset."""

    def to_python(self, value: Any) -> Time | None:
        if not value:
            return None
        try:
            # An offset's "+" that was not escaped in a URL arrives as a space.
            found = datetime.fromisoformat(re.sub(r"(?<=:\d\d) (?=\d\d:?\d\d$)", "+", value.strip()))
            return to_time(found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC))
        except (ValueError, OverflowError):
            raise forms.ValidationError(f"{value[:80]!r} is not a date or time such as 2026-03-02T10:00:00Z") from None


class Amount(Optional):
    def to_python(self, value: Any) -> Money | None:
        if not (text := (value or "").strip()):
            return None
        if not re.fullmatch(r"\d{1,10}(\.\d{0,9})?|\.\d{1,9}", text, re.ASCII) or to_money(Decimal(text)) > MOST_MONEY:
            raise forms.ValidationError(f"{value[:80]!r} is not an amount such as 5 or 0.25")
        return to_money(Decimal(text))


class Currency(Text):
    def to_python(self, value: Any) -> str:
        return super().to_python(value).strip().upper()


class TaskName(Text):
    def validate(self, value: str) -> None:
        if value and not all(value.partition("/")):
            raise forms.ValidationError(f"{value[:80]!r} is not an agent and a task id, such as translator/t1")


class Duration(Optional):
    def to_python(self, value: Any) -> int | None:
        if not value:
            return None
        if not (found := re.fullmatch(r"(\d{1,5})([mhd])", value, re.ASCII)):
            raise forms.ValidationError(f"{value[:80]!r} is not a length of time such as 15m, 24h or 7d")
        return int(found[1]) * _SECONDS[found[2]] * SECOND
