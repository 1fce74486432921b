"""Which requests are model calls. They are known by their shape, so any host and any path prefix will do."""

import re
from typing import NamedTuple
from urllib.parse import unquote

BEDROCK = "aws.bedrock"


class Route(NamedTuple):
    needs: tuple[str, ...]  # Fields of the body, where other services may use the same path. One of them is enough.
    provider: str | None
    model: str | None  # If the path names it.


# The end of the path, what the body needs, and who serves it if the path alone says so.
ROUTES: tuple[tuple[str, tuple[str, ...], str | None], ...] = (
    (r"/openai/deployments/([^/]+)/(?:chat/completions|completions|embeddings)", (), "azure.ai.openai"),
    (r"/chat/completions", (), None),
    (r"/(?:completions|embeddings|messages)", ("model",), None),
    (r"/responses(?:/compact)?", ("model", "instructions", "previous_response_id"), None),
    (r"/publishers/[^/]+/models/([^/]+):(?:rawPredict|streamRawPredict)", ("messages",), "gcp.vertex_ai"),
    (r"/publishers/[^/]+/models/([^/]+):(?:generateContent|streamGenerateContent|embedContent)", (), "gcp.vertex_ai"),
    (r"/([^/]+):(?:generateContent|streamGenerateContent|embedContent|batchEmbedContents)", (), None),
    (r"/v\d\w*/(?:projects/.+/)?interactions", ("model",), None),
    (r"/model/(.+)/(?:converse|converse-stream|invoke-with-response-stream)", (), BEDROCK),
    (r"/model/(.+)/invoke", ("messages", "prompt", "inputText", "texts", "message"), BEDROCK),
    (r"/api/(?:chat|generate|embed)", ("model",), None),  # Ollama's own
)
_PATTERNS = [(re.compile(path + "/?$"), needs, provider) for path, needs, provider in ROUTES]


def route_of(path: str) -> Route | None:
    for pattern, needs, provider in _PATTERNS:
        if found := pattern.search(path):
            model = unquote(found[1]) if pattern.groups else None
            return None if model == "count-tokens" else Route(needs, provider, model)  # Vertex counts for free.
    return None
