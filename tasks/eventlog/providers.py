"""Which provider's list price applies to a call, from its model's name, its provider and its server's address."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

from tasks.rules.prices import Served

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

Listing: TypeAlias = "tuple[Provider, ModelInfo]"

_PREFIX = re.compile(r"([a-z_-]+):|([^/]*)/")
_SELF_HOSTED = re.compile(r"ollama|vllm|lm.?studio|llama.?cpp|llamafile|sglang|^(local(ai|host)?|tgi|self.?hosted)$")
# These name a framework or part of a path, and say nothing of who served the call.
_NO_PROVIDER = {"", "models", "litellm", "litellm_proxy", "langchain", "gcp.vertex.agent"}
# By the first word of names that genai-prices misses or mistakes, as it takes azure.ai.openai for OpenAI.
_ALIASES = {"az": "azure", "gcp": "google", "x": "x-ai", "togetherai": "together", "@cf": "cloudflare"}
# Their clients call other providers' servers too, and are reported under the same name.
_CLIENTS = {"openai", "anthropic", "google"}
_OWN_IDS = {"aws": re.compile(r"^[a-z-]+\.[a-z]"), "groq": re.compile(r"-(versatile|instant|specdec|8192|32768)$")}
# Anyone can serve a model with open weights. The names that only its maker's API uses are the exception.
_OPEN_MAKERS = {"arcee", "cohere", "deepseek", "meta", "minimax", "mistral", "moonshotai", "zai", "zhipuai"}
_OPEN_MODELS = re.compile(r"gpt-oss|gemma")
_API_NAMES = re.compile(r"deepseek-(chat|reasoner)$|-latest$")


@lru_cache(maxsize=1024)
def listing(served: Served) -> "Listing | None":
    """None for a model on one's own machines, and for one that its provider does not list."""
    model = served.model
    named = [(served.provider, model), *prefixes(model)]
    bare = named[-1][1]
    if any(_SELF_HOSTED.search(name) for name, _ in named):
        return None
    if provider := _at(served.host):
        return _listed(provider, *(rest for _, rest in named))

    # An unknown server, or Ollama's kind of tag. DeepSeek's list would take a distilled model for the full one.
    elsewhere = bool(served.host) or ":" in bare or "distill" in bare
    clients: list[Provider] = []
    for name, rest in named:
        if name in _NO_PROVIDER:
            continue
        if (provider := _called(name)) is None:
            elsewhere = True
        elif provider.id in _CLIENTS:
            clients.insert(0, provider)
        else:
            return _unless_open(_listed(provider, rest, model, bare), bare, elsewhere)

    by_id = [_called(id) for id, pattern in _OWN_IDS.items() if pattern.search(bare)]
    for provider in filter(None, [*by_id, *clients]):
        if found := _listed(provider, bare, model):
            return _unless_open(found, bare, elsewhere)
    maker = next((one for one in _providers() if one.model_match and one.model_match.is_match(bare)), None)
    return _unless_open(_listed(maker, bare) if maker else None, bare, elsewhere or bool(clients))


@lru_cache(maxsize=1024)
def provider_id(served: Served) -> str:
    """The price library's name for the call's host or provider, or ""."""
    provider = _at(served.host) or _called(served.provider)
    return provider.id if provider else ""


def prefixes(model: str) -> Iterator[tuple[str, str]]:
    """Each prefix and what follows it, as routers write them: "openai:gpt-4o", "groq/openai/gpt-oss-20b"."""
    while found := _PREFIX.match(model):
        model = model[found.end() :]
        yield found[0][:-1], model


def _unless_open(found: "Listing | None", name: str, elsewhere: bool) -> "Listing | None":
    """A server that is not the maker's can only pass a closed model's calls on, but may run an open one itself."""
    if found is None or not elsewhere or _API_NAMES.search(name):
        return found
    maker = found[0].id
    return None if maker in _OPEN_MAKERS or (maker in _CLIENTS and _OPEN_MODELS.search(name)) else found


def _listed(provider: "Provider", *names: str) -> "Listing | None":
    models = (provider.find_model(name, all_providers=_providers()) for name in dict.fromkeys(names))
    return next(((provider, model) for model in models if model), None)


def _called(name: str) -> "Provider | None":
    if name in _NO_PROVIDER:
        return None
    from genai_prices.data_snapshot import find_provider_by_id

    word = re.split("[._]", name)[0]
    return find_provider_by_id(_providers(), _ALIASES.get(word, word)) or find_provider_by_id(_providers(), name)


def _at(host: str) -> "Provider | None":
    url = f"https://{host.split('://')[-1].replace(':443', '')}/"
    return next((one for one in _providers() if re.match(one.api_pattern, url)), None) if host else None


def _providers() -> "list[Provider]":
    """Not through the snapshot's own searches, which remember every name, and agents choose the names."""
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot().providers
