"""Each provider's answers. `whole` is one that is not streamed. `stream` yields bytes as it takes the pieces."""

import base64
import json
import struct
import zlib

CREATED = 1_790_000_000


def _sse(data, named=False):
    return ((f"event: {data['type']}\n" if named else "") + f"data: {json.dumps(data)}\n\n").encode()


def _aws_event(kind, data):
    fields = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    payload = json.dumps(data).encode()
    prelude = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))


class Dialect:
    stream_type = "text/event-stream"

    def __init__(self, answer):
        self.answer = answer

    def usage(self, key="usage"):
        return {key: self.figures(self.answer)} if self.answer.has_usage else {}

    def headers(self):
        return {}

    def error(self, status):
        return {
            "type": "error",
            "message": "Scripted",
            "error": {"code": status, "type": "error", "message": "Scripted"},
        }


class Chat(Dialect):
    def figures(self, a):
        return {
            "prompt_tokens": a.input,
            "completion_tokens": a.output,
            "total_tokens": a.input + a.output,
            "prompt_tokens_details": {"cached_tokens": a.cached},
        }

    def _body(self, kind, *choices):
        a = self.answer
        return {"id": a.response_id, "object": kind, "created": CREATED, "model": a.model, "choices": list(choices)}

    def _message(self, text):
        a = self.answer
        call = {"index": 0, "id": f"call_{a.id}", "type": "function", "function": {"name": a.tool, "arguments": text}}
        return {"role": "assistant"} | ({"content": None, "tool_calls": [call]} if a.tool else {"content": text})

    def _reason(self):
        return "tool_calls" if self.answer.tool else "stop"

    def whole(self):
        choice = {"index": 0, "message": self._message(self.answer.text), "finish_reason": self._reason()}
        return self._body("chat.completion", choice) | self.usage()

    def stream(self, pieces):
        a = self.answer
        asked = (a.request.get("stream_options") or {}).get("include_usage")

        def chunk(delta, reason=None):
            body = self._body("chat.completion.chunk", {"index": 0, "delta": delta, "finish_reason": reason})
            return _sse(body | ({"usage": None} if asked else {}))

        yield chunk(self._message(""))
        for piece in pieces:
            yield chunk(
                {"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} if a.tool else {"content": piece}
            )
        yield chunk({}, self._reason())
        if asked and a.has_usage:
            yield _sse(self._body("chat.completion.chunk") | self.usage())
        yield b"data: [DONE]\n\n"


class Responses(Dialect):
    def figures(self, a):
        return {
            "input_tokens": a.input,
            "input_tokens_details": {"cached_tokens": a.cached},
            "output_tokens": a.output,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": a.input + a.output,
        }

    def _part(self):
        return {"type": "output_text", "text": self.answer.text, "annotations": []}

    def _item(self, status):
        a = self.answer
        item = {"id": f"item_{a.id}", "status": status}
        if a.tool:
            return item | {"type": "function_call", "call_id": f"call_{a.id}", "name": a.tool, "arguments": a.text}
        return item | {"type": "message", "role": "assistant", "content": [self._part()] if a.text else []}

    def _response(self, status, *output):
        a = self.answer
        body = {"id": a.response_id, "object": "response", "created_at": CREATED, "model": a.model, "status": status}
        return body | {"output": list(output), "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}

    def whole(self):
        return self._response("completed", self._item("completed")) | self.usage()

    def _events(self, pieces):
        a = self.answer
        at = {"item_id": f"item_{a.id}", "output_index": 0} | ({} if a.tool else {"content_index": 0, "logprobs": []})
        kind = "function_call_arguments" if a.tool else "output_text"
        yield "created", {"response": self._response("in_progress") | {"usage": None}}
        yield "output_item.added", {"output_index": 0, "item": self._item("in_progress")}
        if not a.tool:
            yield "content_part.added", at | {"part": self._part()}
        for piece in pieces:
            yield f"{kind}.delta", at | {"delta": piece}
        yield f"{kind}.done", at | ({"name": a.tool, "arguments": a.text} if a.tool else {"text": a.text})
        if not a.tool:
            yield "content_part.done", at | {"part": self._part()}
        yield "output_item.done", {"output_index": 0, "item": self._item("completed")}
        yield "completed", {"response": self.whole()}

    def stream(self, pieces):
        for number, (kind, data) in enumerate(self._events(pieces)):
            yield _sse({"type": f"response.{kind}", "sequence_number": number} | data, named=True)


class Anthropic(Dialect):
    def figures(self, a):
        return {
            "input_tokens": a.input - a.cached,
            "cache_read_input_tokens": a.cached,
            "cache_creation_input_tokens": 0,
            "output_tokens": max(a.output, 1),
        }

    def _block(self):
        a = self.answer
        if a.tool:
            return {"type": "tool_use", "id": f"toolu_{a.id}", "name": a.tool, "input": json.loads(a.text or "{}")}
        return {"type": "text", "text": a.text}

    def _stop(self):
        return {"stop_reason": "tool_use" if self.answer.tool else "end_turn", "stop_sequence": None}

    def whole(self):
        a = self.answer
        message = {"id": a.response_id, "type": "message", "role": "assistant", "model": a.model}
        return message | {"content": [self._block()]} | self._stop() | self.usage()

    def events(self, pieces):
        a = self.answer
        yield {"type": "message_start", "message": self.whole() | {"content": [], "stop_reason": None}}
        yield {"type": "content_block_start", "index": 0, "content_block": self._block()}
        for piece in pieces:
            delta = (
                {"type": "input_json_delta", "partial_json": piece} if a.tool else {"type": "text_delta", "text": piece}
            )
            yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield {"type": "content_block_stop", "index": 0}
        usage = {"usage": {"output_tokens": a.output}} if a.has_usage else {}
        yield {"type": "message_delta", "delta": self._stop()} | usage
        yield {"type": "message_stop"}

    def stream(self, pieces):
        return (_sse(event, named=True) for event in self.events(pieces))


class Gemini(Dialect):
    def figures(self, a):
        figures = {"promptTokenCount": a.input, "candidatesTokenCount": a.output, "totalTokenCount": a.input + a.output}
        return figures | ({"cachedContentTokenCount": a.cached} if a.cached else {})

    def _body(self, part, **candidate):
        candidate |= {"content": {"role": "model", "parts": [part]}, "index": 0}
        return {"candidates": [candidate], "modelVersion": self.answer.model, "responseId": self.answer.response_id}

    def _last(self, text):
        a = self.answer
        part = {"functionCall": {"name": a.tool, "args": json.loads(a.text)}} if a.tool else {"text": text}
        return self._body(part, finishReason="STOP") | self.usage("usageMetadata")

    def whole(self):
        return self._last(self.answer.text)

    def stream(self, pieces):
        a = self.answer
        so_far = {"usageMetadata": {"promptTokenCount": a.input, "totalTokenCount": a.input}} if a.has_usage else {}
        for piece in pieces:
            if not a.tool:  # A function call comes whole.
                yield _sse(self._body({"text": piece}) | so_far)
        yield _sse(self._last(""))


class Converse(Dialect):
    stream_type = "application/vnd.amazon.eventstream"

    def figures(self, a):
        figures = {"inputTokens": a.input - a.cached, "outputTokens": a.output, "totalTokens": a.input + a.output}
        return figures | ({"cacheReadInputTokens": a.cached, "cacheWriteInputTokens": 0} if a.cached else {})

    def headers(self):
        return {"x-amzn-RequestId": self.answer.id}

    def _use(self):
        return {"toolUseId": f"tooluse_{self.answer.id}", "name": self.answer.tool}

    def _stop(self):
        return {"stopReason": "tool_use" if self.answer.tool else "end_turn"}

    def whole(self):
        a = self.answer
        block = {"toolUse": self._use() | {"input": json.loads(a.text)}} if a.tool else {"text": a.text}
        output = {"message": {"role": "assistant", "content": [block]}}
        return {"output": output, "metrics": {"latencyMs": 1}} | self._stop() | self.usage()

    def stream(self, pieces):
        a, at = self.answer, {"contentBlockIndex": 0}
        yield _aws_event("messageStart", {"role": "assistant"})
        if a.tool:
            yield _aws_event("contentBlockStart", at | {"start": {"toolUse": self._use()}})
        for piece in pieces:
            delta = {"toolUse": {"input": piece}} if a.tool else {"text": piece}
            yield _aws_event("contentBlockDelta", at | {"delta": delta})
        yield _aws_event("contentBlockStop", at)
        yield _aws_event("messageStop", self._stop())
        yield _aws_event("metadata", {"metrics": {"latencyMs": 1}} | self.usage())


class Invoke(Anthropic):
    """One of Anthropic's models on Bedrock."""

    stream_type = Converse.stream_type

    def headers(self):
        a = self.answer
        counts = {"X-Amzn-Bedrock-Input-Token-Count": a.input - a.cached, "X-Amzn-Bedrock-Output-Token-Count": a.output}
        return {"x-amzn-RequestId": a.id} | (counts if a.has_usage and not a.streamed else {})

    def stream(self, pieces):
        a = self.answer
        for event in self.events(pieces):
            if event["type"] == "message_stop" and a.has_usage:
                counts = {"inputTokenCount": a.input - a.cached, "outputTokenCount": a.output}
                event["amazon-bedrock-invocationMetrics"] = counts | {"invocationLatency": 1, "firstByteLatency": 1}
            yield _aws_event("chunk", {"bytes": base64.b64encode(json.dumps(event).encode()).decode()})
