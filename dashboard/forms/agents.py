"""An agent's settings."""

from typing import Any

from django import forms

from tasks.models.agents import Agent
from tasks.services import agents, credentials

_KINDS = {"none": "None", "bearer": "Bearer token", "key": "API key", "oauth": "OAuth client credentials"}
_MORE = (
    "model",
    "spend_total",
    "cancel_limit",
    "automatic_references",
    "skip_text",
    "subscribe_legacy",
    "grpc_address",
)


def _text(label: str, help_text: str = "", **options: Any) -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=False, max_length=8192, **options)


def _flag(label: str, help_text: str) -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


class AgentForm(forms.Form):
    name = forms.CharField(help_text="What its events call it. It cannot be changed later.")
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
    model = _text("Default model", "Prices the tokens that name no model.")
    spend_total = _text("Running total", "A dotted path, inside an event's metadata, to a running total in USD.")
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
        kinds = (stored if self.agent.credentials else {}) | _KINDS
        initial = {field: getattr(self.agent, field) for field in agents.SETTINGS}
        super().__init__(data, initial=initial | {"kind": next(iter(kinds)), "skip_text": not self.agent.match_text})
        self.fields["kind"].choices = kinds  # type: ignore[attr-defined]
        if agent:
            del self.fields["name"]

    def main(self) -> dict[str, Any]:
        """This part and the next are each drawn as a form."""
        fields = [field for field in self if field.name not in _MORE]
        return {"visible_fields": fields, "non_field_errors": self.non_field_errors()}

    def more(self) -> dict[str, Any]:
        return {"visible_fields": [self[name] for name in _MORE]}

    def changes(self) -> dict[str, Any]:
        """The fields for the agents service. Raises Refused for bad credentials."""
        given = self.cleaned_data | {"match_text": not self.cleaned_data["skip_text"]}
        changes = {field: given[field] for field in agents.SETTINGS if given[field] is not None}
        if given["kind"] in ("", "keep"):
            return changes
        entered = {
            field: self.cleaned_data[field] for field in ("kind", "secret", "header", "token_url", "client_id", "scope")
        }
        return changes | {"credentials": credentials.encrypt(credentials.from_fields(**entered))}
