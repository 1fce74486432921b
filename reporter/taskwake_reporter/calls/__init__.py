"""Sees the agent's model calls where they leave the process: in its HTTP clients."""

from collections.abc import Callable
from functools import partial
from types import ModuleType

from ..hooks import Hooks
from ..observer import Observer
from ..outbox import Outbox
from . import clients, threads
from .tracker import Tracker

LIBRARIES = ("openai", "anthropic", "google-genai", "boto3", "litellm")
CLIENTS = {
    "httpx": clients.tap_httpx,
    "httpx2": clients.tap_httpx,
    "aiohttp": clients.tap_aiohttp,
    "urllib3": clients.tap_urllib3,
}
# Libraries whose calls pass through none of those clients, or in a form that we do not read.
UNSEEN = {
    "google.ai.generativelanguage": "Gemini calls that go by gRPC. Use google-genai",
    "vertexai.generative_models": "Vertex AI calls that go by gRPC. Use google-genai",
    "xai_sdk": "xai-sdk's calls, which go by gRPC. Use xAI's OpenAI-compatible API",
    "cohere": "calls to Cohere's own API. Use its OpenAI-compatible API",
    "claude_agent_sdk": "claude-agent-sdk's calls, which another process makes. Report them with spend()",
}


def watch(observer: Observer, outbox: Outbox, hooks: Hooks) -> None:
    tracker = Tracker(observer, outbox)

    def when_imported(name: str, patch: Callable[[ModuleType], None], what: str) -> None:
        def hook(module: ModuleType) -> None:
            try:
                patch(module)
            except Exception:
                tracker.sees_all = False
                raise

        hooks.when_imported(name, hook, what)

    def admit(what: str, module: ModuleType) -> None:
        tracker.sees_all = False
        hooks.blind(f"Cannot see {what}.")

    threads.carry_into_threads(observer)
    for name, carry in threads.POOLS.items():
        when_imported(name, partial(carry, observer=observer), "model calls in thread pools")
    for name, tap in CLIENTS.items():
        when_imported(name, partial(tap, tracker=tracker), f"model calls through {name}")
    for name, what in UNSEEN.items():
        hooks.when_imported(name, partial(admit, what), what)
    observer.listeners.append(tracker)
    outbox.feeders.append(tracker)
    hooks.find(*LIBRARIES)
    hooks.sees("calls")
