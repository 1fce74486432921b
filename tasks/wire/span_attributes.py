"""Reads the few attributes of a span that bear on spend and delegation."""

import re
from urllib.parse import urlsplit

from tasks.rules.events import response_counter
from tasks.rules.prices import Tokens
from tasks.rules.spans import Span
from tasks.wire.errors import shown
from tasks.wire.limits import Limits
from tasks.wire.usage import adk
from tasks.wire.usage.figures import Json, count, money, name, tokens
from tasks.wire.vocabularies import NAMES, ROLES, Role

_DETAILS = "gen_ai.usage.input_token_details"  # LangSmith's: a dictionary in a string, as Python or as JSON
_DETAIL = re.compile(r"""["'](cache_read|cache_creation)["']: ?(\d{1,15})\b""")
_OTHERS = ("a2a.task.id", "a2a.method.name", "gen_ai.task.id", "gcp.vertex.agent.event_id", _DETAILS)
_READ = frozenset(_OTHERS).union(*NAMES.values())

_LIKE_A_COUNT = re.compile(r"(input|output|prompt|completion|total)[._]?tokens|token[._]?(count|usage)", re.I)
_NO_COUNT = re.compile(r"max|limit|budget|remaining|estimate|second|cost|aggregated", re.I)
_FRAMEWORKS = ("strands-agents", "langchain", "gcp.vertex.agent")  # They give their own name as the provider's.
_API_SUFFIX = re.compile(r"\.(chat|messages|responses|completion|embedding|generative-ai)$")  # as in "openai.chat"


def is_wanted(key: str) -> bool:
    return key in _READ or "oken" in key


def read(span: Span, attributes: Json, library: str | None, calling: bool, limits: Limits) -> None:
    """Fills in the span. `library` is its instrumentation scope, and `calling` says that it is a client's."""

    def text(*keys: str) -> str | None:
        return _text(attributes, limits, *keys)

    kind, role = text(*NAMES["kind"]), _role(attributes, limits)
    span.is_step = role == "step"
    if role in ("call", None):
        model = text(*NAMES["model"])
        says_so = role == "call" or bool(model and not kind)
        problem = _read_usage(span, attributes, model, says_so, limits)
        span.blank = says_so and not span.has_usage and not problem
        if problem or span.blank:
            whose = "".join(f" {word} {shown(what)}" for word, what in (("from", library), ("for", model)) if what)
            span.problem = f"A model span{whose} {problem or 'has no usage, so its call is not counted'}."
        if span.is_model:
            event_id = text("gcp.vertex.agent.event_id")
            span.call, span.is_call = event_id and adk.counter(event_id), bool(kind or event_id)
            span.model, span.provider, span.host = model, _provider(attributes, limits), _host(text(*NAMES["host"]))
            span.response = _response(text(*NAMES["response"]), span.tokens, limits)

    method, task_id = text("a2a.method.name"), text("a2a.task.id")
    span.only_asks = method is not None and "message" not in method.lower()
    # A call to a model is a client's span too, but the task that it names is its own.
    if task_id and calling and (method or not (span.is_model or kind)):
        span.callee = task_id
    elif task_id:
        span.task_id = task_id
    else:
        span.label = text("gen_ai.task.id")


def _text(attributes: Json, limits: Limits, *keys: str) -> str | None:
    return next(filter(None, (name(attributes[key], limits) for key in keys if key in attributes)), None)


def _role(attributes: Json, limits: Limits) -> Role | None:
    """A library's own word comes first: LangSmith's standard name for filling in a prompt is "chat"."""
    keys = ("langsmith.span.kind", *ROLES)
    said = (ROLES[key].get((name(attributes[key], limits) or "").lower()) for key in keys if key in attributes)
    return next(filter(None, said), None)


def _read_usage(span: Span, attributes: Json, model: str | None, says_so: bool, limits: Limits) -> str | None:
    """Sets the span's tokens and cost. Returns what could not be read."""
    if type(details := attributes.get(_DETAILS)) is str:
        attributes = attributes | {f"{_DETAILS}.{key}": value for key, value in _DETAIL.findall(details)}
    span.tokens, unexplained = _tokens(attributes, (model or "").lower())
    if says_so or span.tokens is not None:
        # Libraries write 0 when they have no price, so that is no statement.
        span.cost = next(filter(None, (money(attributes.get(key), limits) for key in NAMES["cost"])), None)
    if unexplained:
        return "was counted only in part: its total has tokens that are neither input nor output"
    invalid = [
        key for key in (*NAMES["input"], *NAMES["output"]) if key in attributes and count(attributes, key) is None
    ]
    if invalid:
        return f"could not be read in full: {invalid[0]} is not a count"
    if not span.has_usage and (counts := sorted(key for key in attributes if _is_count(attributes, key))):
        return f"could not be read: it has no known input or output count, only {', '.join(map(shown, counts[:3]))}"
    return None


def _is_count(attributes: Json, key: str) -> bool:
    return bool(_LIKE_A_COUNT.search(key) and not _NO_COUNT.search(key) and count(attributes, key))


def _tokens(attributes: Json, model: str) -> tuple[Tokens | None, bool]:
    """The tokens, and whether the total has more. It tells if cached and reasoning tokens lie beside the others."""

    def figure(field: str) -> int | None:
        return max((n for key in NAMES[field] if key in attributes and (n := count(attributes, key))), default=None)

    input, output = (count(attributes, *filter(attributes.__contains__, NAMES[field])) for field in ("input", "output"))
    total = figure("total")
    if input is None and output is None:
        return Tokens(total) if total and "embed" in model else None, False
    read, write, reasoning = (figure(field) or 0 for field in ("cache_read", "cache_write", "reasoning"))
    more_in, more_out, rest = 0, 0, max(0, (total or 0) - (input or 0) - (output or 0))
    ways = [(cached, thought) for thought in (0, reasoning) for cached in (0, read + write, read, write)]
    if rest and (way := next((way for way in ways if sum(way) == rest), None)):
        (more_in, more_out), rest = way, 0
    elif rest and input is None:
        more_in, rest = rest, 0
    elif rest and (output is None or "gemini" in model):  # Gemini's thoughts often show only in the total.
        more_out, rest = rest, 0
    elif reasoning > (output or 0):
        more_out = reasoning
    used = tokens((input or 0) + more_in, (output or 0) + more_out, read, write)
    assert used is not None
    return used, bool(rest) and used.count < (total or 0)


def _provider(attributes: Json, limits: Limits) -> str | None:
    # LangSmith guesses gen_ai.system from the model's name, which tells the maker and not who served the call.
    keys = ["langsmith.metadata.ls_provider"] if "langsmith.span.kind" in attributes else NAMES["provider"]
    said = ((_text(attributes, limits, key) or "").lower() for key in keys)
    return next((_API_SUFFIX.sub("", one) for one in said if one and one not in _FRAMEWORKS), None)


def _host(address: str | None) -> str | None:
    """Of a URL only the host is kept, since the rest may hold a key."""
    if address is None or "://" not in address:
        return address
    try:
        return urlsplit(address).hostname
    except ValueError:
        return None


def _response(id: str | None, used: Tokens | None, limits: Limits) -> str | None:
    return id and response_counter(id, used)[: limits.name]
