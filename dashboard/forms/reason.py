"""Every decision is kept with its reason."""

from django import forms

from tasks.services.validation import LONGEST_REASON


class ReasonForm(forms.Form):
    reason = forms.CharField(
        max_length=LONGEST_REASON,
        widget=forms.Textarea({"rows": 2}),
        help_text="Kept with your name. Only a later decision can change this one.",
        error_messages={"required": "Give a reason, so that others can tell why."},
    )
