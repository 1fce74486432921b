"""How many UTF-8 bytes of text a model reads or writes, in any provider's JSON."""

import json
from typing import Any

PROMPTS = (
    *("messages", "system", "instructions", "input", "prompt", "suffix"),
    *("contents", "content", "requests", "systemInstruction", "system_instruction", "inputText", "texts", "message"),
)
DEFINITIONS = ("tools", "functions", "toolConfig", "response_format")
# Labels, media and sealed reasoning, none of which is billed by its length as text.
NOT_TEXT = frozenset(
    (
        *("role", "type", "id", "model", "status", "phase", "format", "cache_control", "cachePoint", "media_type"),
        *("call_id", "tool_call_id", "tool_use_id", "toolUseId", "file_id", "annotations", "citations", "logprobs"),
        *("image_url", "video_url", "audio_url", "file_url", "input_audio", "audio", "images", "bytes", "data"),
        *("inlineData", "inline_data", "fileData", "file_data", "url", "verbosity", "stop_reason", "stop_sequence"),
        *("signature", "thoughtSignature", "thought_signature", "encrypted_content", "redactedContent"),
        *("reasoning_details", "extra_content", "provider_specific_fields"),
    )
)
# A tool's arguments or result, when given as an object. The model reads and writes their keys too.
OBJECTS = frozenset(("input", "args", "arguments", "response", "json"))


def input_size(request: dict[str, Any]) -> int:
    prompts = sum(text_size(request.get(name)) for name in PROMPTS)
    return prompts + sum(_json_size(request[name]) for name in DEFINITIONS if request.get(name))


def text_size(value: Any) -> int:
    if isinstance(value, str):
        return len(value) if value.isascii() else len(value.encode(errors="replace"))
    if isinstance(value, list):
        return sum(map(text_size, value))
    if not isinstance(value, dict) or value.get("type") == "image_generation_call":
        return 0
    size = 0
    for key, inner in value.items():
        if key in OBJECTS and isinstance(inner, dict):
            size += _json_size(inner) if inner else 0
        elif key not in NOT_TEXT or (key == "data" and value.get("type") == "text"):  # Anthropic's text documents
            size += text_size(inner)
    return size


def _json_size(value: Any) -> int:
    return text_size(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
