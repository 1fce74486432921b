"""What a model's answer has said so far. Each document is read by its own shape, since gateways mix the APIs."""

from collections.abc import Mapping
from typing import Any

from .sizes import text_size
from .usage import at, tokens_of

Document = dict[str, Any]

LAST_EVENTS = ("done", "message_stop", "response.completed", "response.incomplete", "interaction.completed")
# Where the APIs without a list of choices put their text.
TEXTS = (
    *("content", "content_block", "delta", "output", "start", "step", "steps"),  # Anthropic, OpenAI, Bedrock, Gemini
    *("message", "response"),  # Ollama
    *("contentBlockDelta", "generation", "outputText", "results", "outputs", "completion", "text"),  # Invoked models
)
METRICS = "amazon-bedrock-invocationMetrics"


class Answer:
    def __init__(self) -> None:
        self.id: str | None = None
        self.model: str | None = None
        self.size: int | None = None
        self.usage: Document = {}
        self.stopped = False  # The model has written all that it will. Its usage may still follow.
        self.over = False  # Nothing follows.
        self.broken = False
        self.running_usage = False  # Text came after usage, so usage is no sign of the end.

    @property
    def tokens(self) -> dict[str, int]:
        return tokens_of(self.usage)

    def take_headers(self, headers: Mapping[str, str]) -> None:
        counts = {name: int(text) for name, text in headers.items() if name.endswith("-token-count") and text.isdigit()}
        if tokens_of(counts):  # Bedrock's invoke-model, whose body the caller need never read
            self.usage, self.stopped = {"x-amzn-bedrock-output-token-count": 0} | counts, True

    def take(self, document: Document) -> None:
        kind = str(document.get("type") or document.get("event_type"))
        if kind == "message_start":
            self._note(at(document, "message"))
            self.usage.pop("output_tokens", None)  # A placeholder, until the last delta.
        elif kind.startswith(("response.", "interaction.")):
            self._note(document.get("response") or document.get("interaction"))
            if kind.endswith(".delta") and "audio." not in kind:  # The other events repeat what these said.
                self._wrote(document.get("delta"))
        elif kind == "error" or document.get("error"):
            self._note(document)
        else:
            counted, size = bool(self.usage), self.size or 0
            self._note(document)
            self._read(document)
            self.running_usage |= counted and (self.size or 0) > size
        if kind in ("error", "response.failed") or document.get("error"):
            self.broken = self.over = True
        elif kind in LAST_EVENTS or METRICS in document or document.get("done") is True:
            self.stopped = self.over = True

    def _read(self, document: Document) -> None:
        if choices := document.get("choices") or document.get("candidates"):
            for choice in choices:
                self._wrote([choice.get(name) for name in ("delta", "message", "text", "content")])
                self.stopped |= bool(choice.get("finish_reason") or choice.get("finishReason"))
        else:
            self._wrote([document.get(name) for name in TEXTS])
            reasons = at(document, "delta", "stop_reason"), at(document, "promptFeedback", "blockReason")
            self.stopped |= any(reasons) or "stopReason" in document

    def _wrote(self, text: Any) -> None:
        self.size = (self.size or 0) + text_size(text)

    def _note(self, document: Any) -> None:
        if not isinstance(document, dict):
            return
        self.id = self.id or name(document.get("id") or document.get("responseId"))
        self.model = name(document.get("model") or document.get("modelVersion")) or self.model
        usage = document.get("usage") or document.get("usageMetadata") or at(document, "x_groq", "usage")
        for figures in (usage, document.get(METRICS)):
            if isinstance(figures, dict):  # Anthropic's later figures add to its first.
                self.usage |= {key: value for key, value in figures.items() if value is not None}
        if "prompt_eval_count" in document:
            self.usage = {key: document.get(key, 0) for key in ("prompt_eval_count", "eval_count")}


def name(value: Any) -> str | None:
    return value if isinstance(value, str) and 0 < len(value) <= 256 and value.isprintable() else None
