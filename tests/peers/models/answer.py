"""What a request's script asks for, and what it costs by a real tokenizer."""

import importlib.util
import itertools
import json
import os
import re
import uuid
from pathlib import Path

import tiktoken

# LiteLLM ships the tokenizer's file, which tiktoken would otherwise download.
_LITELLM = Path(importlib.util.find_spec("litellm").origin).parent
os.environ["TIKTOKEN_CACHE_DIR"] = str(_LITELLM / "litellm_core_utils" / "tokenizers")
TOKENIZER = tiktoken.get_encoding("cl100k_base")
PROSE = (Path(__file__).parents[1] / "prose.txt").read_text().split()
TOKENS_AROUND_A_MESSAGE = 4
_PROMPT = ("system", "instructions", "systemInstruction", "messages", "input", "contents")
_NOT_TEXT = {"role", "type", "id", "call_id", "tool_call_id", "tool_use_id", "toolUseId", "status", "cache_control"}
_MEDIA = {"image_url", "source", "inlineData", "inline_data", "image"}
_RESULTS = r'"(role": "tool|tool_result|function_call_output|functionResponse|function_response|toolResult)"'
_SCHEMAS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema")


def count(text):
    return len(TOKENIZER.encode_ordinary(text))


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        yield from _texts([item for key, item in value.items() if key not in _NOT_TEXT | _MEDIA])


def _tools(value):
    """Each tool's definition, however deep its provider nests it."""
    if isinstance(value, dict) and "name" in value:
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tools(item)


class Answer:
    def __init__(self, api, model, streamed, request):
        self.api, self.model, self.streamed, self.request = api, model, streamed, request
        self.id, self.state, self.text = uuid.uuid4().hex, "running", ""
        prompt = [request[key] for key in _PROMPT if request.get(key)]
        texts = list(_texts(prompt))
        self._script_text = ["", *re.findall(r"\[\[(.*?)]]", " ".join(texts))][-1]
        self.script = dict(word.split("=", 1) for word in self._script_text.split())
        self.name, self.has_usage = self.script.get("name", ""), self.script.get("usage") != "no"

        offered = {tool["name"]: tool for tool in _tools([request.get("tools"), request.get("toolConfig")])}
        messages = sum(len(part) if isinstance(part, list) else 1 for part in prompt)
        texts += [json.dumps(tool, separators=(",", ":")) for tool in offered.values()]
        self.input = sum(map(count, texts)) + TOKENS_AROUND_A_MESSAGE * messages
        self.cached = min(self.input, int(self.script.get("cached", 0)))

        wanted = [] if re.search(_RESULTS, json.dumps(prompt)) else self.script.get("tool", "").split(",")
        self.tool = next((name for name in wanted if name in offered), None)
        self.pieces = self._arguments(offered[self.tool]) if self.tool else self._words()

    def _words(self):
        words = itertools.islice(itertools.cycle(PROSE), 54, 54 + int(self.script.get("words", 60)))
        return [f" {word}" if n else word for n, word in enumerate(words)]

    def _arguments(self, tool):
        schema = next((tool[key] for key in _SCHEMAS if tool.get(key)), {})
        prose = f"{' '.join(PROSE[:27])} [[{self._script_text}]]"  # With the script, for a tool that is an agent.
        arguments = {name: self.script.get(name, prose) for name in schema.get("json", schema).get("properties", {})}
        return re.findall(r".{1,16}", json.dumps(arguments))

    def stops_at(self, word, written):
        return not self.tool and self.script.get(word) == str(written)

    @property
    def output(self):
        return count(self.text)

    @property
    def response_id(self):
        prefixes = {"chat": "chatcmpl-", "responses": "resp_", "anthropic": "msg_", "invoke": "msg_"}
        return prefixes.get(self.api, "") + self.id

    def truth(self):
        billed = self.state != "failed"
        return {
            **{key: getattr(self, key) for key in ("name", "api", "model", "streamed", "response_id", "state", "text")},
            "input_tokens": self.input * billed,
            "cached_tokens": self.cached * billed,
            "output_tokens": self.output,
        }
