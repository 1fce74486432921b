"""The forms for reasons, access, agents and alerts. A form that only one small view uses is beside that view."""

from typing import Any
from urllib.parse import quote, unquote

from django import forms

from tasks.models.access import Grant
from tasks.models.agents import Agent
from tasks.models.alerts import Kind
from tasks.queries import agents as agent_queries
from tasks.rules.access import Principal
from tasks.services import agents, credentials, people
from tasks.services.alert_settings import LEAST_SILENCE, LONGEST_NAME, LONGEST_URL, MOST_AMOUNT, MOST_SILENCE
from tasks.services.validation import LONGEST_REASON

ROLE_CHOICES = {
    "viewer": "Viewer: reads tasks, their content and their spend",
    "operator": "Operator: also cancels tasks and decides on results",
    "admin": "Administrator: also manages agents, people and tokens",
    "ingest": "Ingest: reports events and reads nothing",
    "ask": "Ask: asks whether an output is safe to use, and nothing else",
}
_CREDENTIAL_KINDS = {"none": "None", "bearer": "Bearer token", "key": "API key", "oauth": "OAuth client credentials"}
_ADVANCED_FIELDS = (
    "model",
    "spend_total",
    "caller_path",
    "cancel_limit",
    "stall_limit",
    "automatic_references",
    "skip_text",
    "subscribe_legacy",
    "grpc_address",
)


class ReasonForm(forms.Form):
    reason = forms.CharField(
        max_length=LONGEST_REASON,
        widget=forms.Textarea({"rows": 2}),
        help_text="Kept with your name. Only a later decision can change this one.",
        error_messages={"required": "Give a reason, so that others can tell why."},
    )


class ConfirmForm(ReasonForm):
    seen = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["reason"].help_text = "Kept with your name. The agent does not see it."


class GrantForm(forms.Form):
    """A role and the agents that it covers. Nobody can grant more than they have."""

    role = forms.ChoiceField(choices={role: ROLE_CHOICES[role] for role in people.ROLES}, widget=forms.RadioSelect)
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
        known = granter.agents if granter.agents is not None else agent_queries.names(None)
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
    role = forms.ChoiceField(choices=ROLE_CHOICES, widget=forms.RadioSelect)


class RotationForm(forms.Form):
    grace = forms.TypedChoiceField(
        label="The old token stops working",
        choices={0: "Now", 3600: "In an hour", 86_400: "In a day", 7 * 86_400: "In a week"},
        coerce=int,
        initial=0,
        widget=forms.RadioSelect,
    )


def _text(label: str, help_text: str = "", **options: Any) -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=False, max_length=8192, **options)


def _flag(label: str, help_text: str) -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


class AgentForm(forms.Form):
    name = forms.CharField(help_text="What its events call it. You can rename it later.")
    url = _text(
        "URL (optional)", "Where its agent card is found. Without it, Taskwake cannot cancel or watch its tasks."
    )
    watch = _flag("Watch it", "Discover and follow its tasks through its URL, with no change to the agent.")
    kind = forms.ChoiceField(label="Credentials", required=False, help_text="What the agent wants from Taskwake.")
    secret = _text(
        "Token, key or client secret",
        "Stored encrypted, and never shown again.",
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
    )
    header = _text("Header (optional)", "Empty: where the agent's card says, else X-API-Key.")
    token_url = _text("Token URL")
    client_id = _text("Client id")
    scope = _text("Scope (optional)")
    audience = _text("Audience (optional)", "Which API the token is for, if the OAuth server asks for an audience.")
    resource = _text("Resource (optional)", "The same, if it asks for a resource.")
    model = _text("Default model", "Prices the tokens that name no model.")
    spend_total = _text("Running total", "A dotted path, inside an event's metadata, to a running total in USD.")
    caller_path = _text("Caller", "A dotted path, in the metadata of a task or its first message, to who started it.")
    stall_limit = forms.IntegerField(
        label="Stall limit, in seconds",
        required=False,
        min_value=1,
        max_value=agents.MOST_STALL_LIMIT,
        help_text="A task that is silent, or waits for input, for longer than this has stalled.",
    )
    cancel_limit = forms.IntegerField(
        label="Cancel limit, in seconds",
        required=False,
        min_value=1,
        max_value=agents.MOST_CANCEL_LIMIT,
        help_text="A cancel that is pending for longer is overdue.",
    )
    automatic_references = _flag(
        "Its references are automatic", "Its framework refers to earlier tasks by itself, as chat frameworks do."
    )
    # Inverted, since a form that lacks the field must not turn matching off.
    skip_text = _flag("Do not match its text", "Its tasks then neither quote others nor are found quoted.")
    subscribe_legacy = _flag(
        "Subscribe although it speaks A2A 0.3", "Otherwise a 0.3 agent is polled, which cannot disturb its tasks."
    )
    grpc_address = _text("gRPC address", "HOST:PORT. When set, calls and credentials go there.")

    def __init__(self, data: Any = None, agent: Agent | None = None) -> None:
        self.agent = agent or Agent()
        stored = {"keep": f"Keep what is stored ({credentials.describe(self.agent.credentials)})"}
        kinds = (stored if self.agent.credentials else {}) | _CREDENTIAL_KINDS
        initial = {field: getattr(self.agent, field) for field in agents.SETTINGS}
        super().__init__(data, initial=initial | {"kind": next(iter(kinds)), "skip_text": not self.agent.match_text})
        self.fields["kind"].choices = kinds  # type: ignore[attr-defined]
        if agent:
            del self.fields["name"]

    def main(self) -> dict[str, Any]:
        """This part and the next are each drawn as a form."""
        fields = [field for field in self if field.name not in _ADVANCED_FIELDS]
        return {"visible_fields": fields, "non_field_errors": self.non_field_errors()}

    def more(self) -> dict[str, Any]:
        return {"visible_fields": [self[name] for name in _ADVANCED_FIELDS]}

    def changes(self) -> dict[str, Any]:
        """The fields for the agents service. Raises Refused for bad credentials."""
        given = self.cleaned_data | {"match_text": not self.cleaned_data["skip_text"]}
        changes = {field: given[field] for field in agents.SETTINGS if given[field] is not None}
        if given["kind"] in ("", "keep"):
            return changes
        fields = ("kind", "secret", "header", "token_url", "client_id", "scope", "audience", "resource")
        entered = {field: self.cleaned_data[field] for field in fields}
        return changes | {"credentials": credentials.encrypt(credentials.from_fields(**entered))}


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
    return forms.DecimalField(
        label=label, required=False, min_value=0, max_value=MOST_AMOUNT, decimal_places=9, show_hidden_initial=True
    )


class LimitForm(forms.Form):
    agent = forms.ChoiceField(
        choices=lambda: {"": "All agents"} | {name: name for name in agent_queries.names(None)}, required=False
    )
    spend = _amount("Spend of one task")
    burn = _amount("Spend of one task in a minute")
    currency = forms.CharField(show_hidden_initial=True)
    silence = forms.IntegerField(
        label="Silence, in seconds",
        required=False,
        min_value=LEAST_SILENCE,
        max_value=MOST_SILENCE,
        show_hidden_initial=True,
        help_text="Where an agent's figure is empty, the one for all agents applies, if there is one.",
    )


class RenameForm(forms.Form):
    name = forms.CharField(label="New name", widget=forms.TextInput({"autocomplete": "off", "autofocus": True}))


class RemoveForm(forms.Form):
    seen = forms.CharField(widget=forms.HiddenInput)
