"""Forms for destinations and limits."""

from django import forms

from tasks.models.alerts import Kind
from tasks.queries import agents
from tasks.services.alert_settings import LEAST_SILENCE, LONGEST_NAME, LONGEST_URL, MOST_AMOUNT, MOST_SILENCE


class DestinationForm(forms.Form):
    name = forms.CharField(max_length=LONGEST_NAME, widget=forms.TextInput({"data-focus": True}))
    way = forms.ChoiceField(
        label="Send through",
        choices=[("apprise", "Apprise: Slack, PagerDuty, mail and many more"), ("webhook", "A signed webhook")],
        widget=forms.RadioSelect,
        initial="apprise",
    )
    url = forms.CharField(
        label="URL",
        max_length=LONGEST_URL,
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text="Kept encrypted, and never shown again.",
    )
    kinds = forms.MultipleChoiceField(
        label="Alerts", choices=Kind.choices, widget=forms.CheckboxSelectMultiple, initial=Kind.values
    )


def _amount(label: str) -> forms.DecimalField:
    return forms.DecimalField(label=label, required=False, min_value=0, max_value=MOST_AMOUNT, decimal_places=9)


class LimitForm(forms.Form):
    agent = forms.ChoiceField(
        choices=lambda: {"": "All agents"} | {name: name for name in agents.names(None)}, required=False
    )
    spend = _amount("Spend of one task")
    burn = _amount("Spend of one task in a minute")
    currency = forms.CharField(initial="USD")
    silence = forms.IntegerField(
        label="Silence, in seconds",
        required=False,
        min_value=LEAST_SILENCE,
        max_value=MOST_SILENCE,
        help_text="An empty figure is no limit. An agent's own limits stand in place of those for all agents.",
    )
