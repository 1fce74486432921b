"""What the dialogs that confirm a follow-up share."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from django import forms
from django.http import HttpResponse

from dashboard.access import Request
from dashboard.forms.reason import ReasonForm
from dashboard.responses import problem
from tasks.derived import derive
from tasks.rules.refusals import Refused


class ConfirmForm(ReasonForm):
    seen = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, *args: object, **options: object) -> None:
        super().__init__(*args, **options)  # type: ignore[arg-type]
        self.fields["reason"].help_text = "Kept with your name. The agent does not see it."


Form = TypeVar("Form", bound=ConfirmForm)


def form_for(request: Request, kind: type[Form], seen: str) -> Form:
    return kind(request.POST if request.method == "POST" else None, initial={"seen": seen})


def explaining_refusals(view: Callable[[Request], HttpResponse]) -> Callable[[Request], HttpResponse]:
    @wraps(view)
    def answer(request: Request) -> HttpResponse:
        derive.catch_up(timeout=1)
        try:
            return view(request)
        except Refused as error:
            return problem(request, 409, "Nothing was changed", str(error))

    return answer
