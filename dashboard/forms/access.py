"""Forms that grant access. Nobody can grant more than they have."""

from typing import Any
from urllib.parse import quote, unquote

from django import forms

from tasks.models.access import Grant
from tasks.queries import agents
from tasks.rules.access import Principal
from tasks.services import people

ROLES = {
    "viewer": "Viewer: reads tasks, their content and their spend",
    "operator": "Operator: also cancels tasks and decides on results",
    "admin": "Administrator: also manages agents, people and tokens",
    "ingest": "Ingest: reports events and reads nothing",
    "ask": "Ask: asks whether an output is safe to use, and nothing else",
}


class GrantForm(forms.Form):
    role = forms.ChoiceField(choices={role: ROLES[role] for role in people.ROLES}, widget=forms.RadioSelect)
    reach = forms.ChoiceField(label="Agents", widget=forms.RadioSelect)
    agents = forms.MultipleChoiceField(label="Chosen agents", required=False, widget=forms.CheckboxSelectMultiple)

    field_order = ["name", "role", "reach", "agents"]

    def __init__(self, granter: Principal, data: Any = None, grant: Grant | None = None) -> None:
        held = grant.agents if grant else None
        every = granter.agents is None
        initial = {
            "role": grant.role if grant else "viewer",
            "reach": "all" if every and held is None else "some",
            "agents": [quote(name) for name in held or ()],
        }
        super().__init__(data, initial=initial)
        known = granter.agents if granter.agents is not None else agents.names(None)
        reaches = {"all": "Every agent, later ones too"} if every else {}
        fields: dict[str, Any] = self.fields
        fields["reach"].choices = reaches | {"some": "Only the chosen agents"}
        # Quoted, since a browser rewrites the line breaks in a value.
        fields["agents"].choices = [(quote(name), name) for name in sorted({*known, *(held or ())})]

    def clean(self) -> None:
        chosen = self.cleaned_data.get("agents")
        if self.cleaned_data.get("reach") == "some" and chosen == []:
            self.add_error("agents", "Choose at least one agent.")
        elif self.cleaned_data.get("reach") == "all" and chosen:
            self.add_error("reach", "Agents are chosen below. Select “Only the chosen agents”, or clear them.")

    @property
    def scope(self) -> list[str] | None:
        return None if self.cleaned_data["reach"] == "all" else list(map(unquote, self.cleaned_data["agents"]))


class PersonForm(GrantForm):
    name = forms.CharField(
        max_length=people.MOST_NAME, help_text="For single sign-on, the email address that the provider has verified."
    )


class TokenForm(GrantForm):
    name = forms.CharField(max_length=200, help_text="What will use it. The audit log shows this name.")
    role = forms.ChoiceField(choices=ROLES, widget=forms.RadioSelect)


class RotationForm(forms.Form):
    grace = forms.TypedChoiceField(
        label="The old token stops working",
        choices={0: "Now", 3600: "In an hour", 86_400: "In a day", 7 * 86_400: "In a week"},
        coerce=int,
        initial=0,
        widget=forms.RadioSelect,
    )
