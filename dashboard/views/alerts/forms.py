"""Forms for destinations and limits."""

from typing import Any

from django import forms

from tasks.alerts.sending import check_url
from tasks.models.alerts import Kind
from tasks.services import agents


class DestinationForm(forms.Form):
    name = forms.CharField(max_length=100, widget=forms.TextInput({"data-focus": True}))
    way = forms.ChoiceField(
        label="Send through",
        choices=[("apprise", "Apprise: Slack, PagerDuty, mail and many more"), ("webhook", "A signed webhook")],
        widget=forms.RadioSelect,
        initial="apprise",
    )
    url = forms.CharField(
        label="URL",
        max_length=2000,
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text="Kept encrypted, and never shown again.",
    )
    kinds = forms.MultipleChoiceField(
        label="Alerts", choices=Kind.choices, widget=forms.CheckboxSelectMultiple, initial=Kind.values
    )

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if "url" in given and "way" in given:
            try:
                check_url(given["url"], given["way"] == "webhook")
            except ValueError as error:
                self.add_error("url", str(error))
        return given


def _amount(label: str) -> forms.DecimalField:
    return forms.DecimalField(label=label, required=False, min_value=0, max_value=1_000_000_000, decimal_places=9)


class LimitForm(forms.Form):
    agent = forms.ModelChoiceField(agents.visible(None), required=False, empty_label="All agents", to_field_name="name")
    spend = _amount("Spend of one task")
    burn = _amount("Spend of one task in a minute")
    currency = forms.RegexField(r"^[A-Za-z][A-Za-z0-9]{1,11}\Z", initial="USD")
    silence = forms.IntegerField(
        label="Silence, in seconds",
        required=False,
        min_value=5,
        max_value=31_000_000,
        help_text="An empty figure is no limit. An agent's own limits stand in place of those for all agents.",
    )
