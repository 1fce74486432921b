"""A confirmation carries the tasks that it showed, signed, so that confirming it can request no others."""

import secrets
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from django import forms
from django.core import signing
from django.http import HttpResponse
from django_htmx.middleware import HtmxDetails

from dashboard.access import Request
from dashboard.forms.reason import ReasonForm
from dashboard.responses import done
from tasks.rules.refusals import CONFLICT, UNREACHABLE, Refused
from tasks.rules.targets import Role

VALID_MINUTES = 15  # Later than that, what the operator read of the tasks no longer holds.


class Offer(NamedTuple):
    key: str  # One form is one request.
    groups: dict[str, list[int]]  # task pks, by role


class CancelForm(ReasonForm):
    def __init__(self, request: Request, about: object) -> None:
        """A signature holds for one person, one address and one subject."""
        super().__init__(request.POST if request.method == "POST" else None)
        self.fields["reason"].help_text = "Kept with your name, and sent to the agent."
        self.fields["reason"].widget.attrs["data-focus"] = True
        self._salt = f"cancel {request.principal.sender} {request.path} {about}"
        self.offer = Offer(str(self.data.get("nonce", ""))[:64], {})

    def clean(self) -> dict[str, Any] | None:
        if shown := self.data.get("shown"):
            try:
                key, steps = signing.loads(shown, salt=self._salt, max_age=VALID_MINUTES * 60)
            except signing.BadSignature:
                raise forms.ValidationError(
                    "That confirmation was out of date, so nothing was requested. This is how things stand now."
                ) from None
            self.offer = Offer(key, {role: list(accumulate(some)) for role, some in steps.items()})
        return super().clean()

    def showing(self, groups: Mapping[Role, Collection[int]]) -> dict[str, Any]:
        """The context for a form that offers these tasks. Differences between pks compress to almost nothing."""
        steps = {role: [b - a for a, b in pairwise([0, *sorted(pks)])] for role, pks in groups.items()}
        shown = signing.dumps([secrets.token_urlsafe(), steps], salt=self._salt, compress=True)
        return {"form": self, "shown": shown, "ticked": self.ticked(), "all_of": self.all_of()}

    def ticked(self) -> set[str]:
        return set(self.data.getlist("with") if self.is_bound else ())  # type: ignore[attr-defined]

    def all_of(self) -> set[str]:
        return set(self.data.getlist("all") if self.is_bound else ())  # type: ignore[attr-defined]

    def included(self, *roles: Role) -> dict[int, Role]:
        """What was both offered and ticked."""
        ticked, all_of = self.ticked(), self.all_of()
        offered = ((pk, role) for role in roles for pk in self.offer.groups.get(role, ()))
        return {pk: role for pk, role in offered if role in all_of or str(pk) in ticked}


@contextmanager
def no_url_as_conflict() -> Iterator[None]:
    """These pages answer 409 for an agent that has no URL, where the API answers 422."""
    try:
        yield
    except Refused as error:
        raise Refused(str(error), CONFLICT if error.status == UNREACHABLE else error.status) from None


def stay(request: Request, otherwise: str) -> HttpResponse:
    """End a dialog about one task on the page that opened it, which is live."""
    return HttpResponse() if HtmxDetails(request) else done(request, otherwise)
