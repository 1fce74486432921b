"""One model call, read from its request and its answer. This runs on our thread, never on the agent's."""

import json
import secrets
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from .. import clock
from .answer import Answer, Document, name
from .framing import PADDING, AwsEvents, Lines, Whole, decompressor, framing_of, opens_events
from .routes import BEDROCK, Route
from .sizes import input_size

IN_FLIGHT, FINISHED, ABORTED, FAILED = "inFlight", "finished", "aborted", "failed"


class Call:
    def __init__(self, task_id: str, route: Route, host: str, since: int) -> None:
        self.task_id, self._route, self._host, self._since = task_id, route, host, since
        self.id = ""
        self.state = IN_FLIGHT
        self._model = route.model
        self._input_size: int | None = None
        self._answer = Answer()
        self._framing: Whole | None = None
        self._decompress: Callable[[bytes], bytes] = bytes
        self._opened = self._understood = False

    @property
    def output_size(self) -> int | None:
        return self._answer.size

    def asked(self, body: Any) -> bool:
        """False if the body shows that this is no model call after all."""
        try:
            request = body if isinstance(body, dict) else json.loads(body)
            self._input_size = input_size(request)
        except (ValueError, TypeError, AttributeError, RecursionError):
            request = {}
        self.id = secrets.token_hex(8)
        self._model = name(request.get("model")) or name(self._model)
        return not self._route.needs or any(field in request for field in self._route.needs)

    def answered(self, status: int, headers: dict[str, str]) -> None:
        if not 200 <= status < 300:
            self.state = FAILED
            return
        self._framing = framing_of(headers.get("content-type", "").lower())
        self._decompress = decompressor(headers.get("content-encoding", "").strip().lower())
        self._answer.take_headers(headers)
        if type(self._framing) is not Whole:
            self._answer.size = 0

    def received(self, chunk: bytes) -> None:
        if self._framing:
            try:
                chunk = self._decompress(chunk)
                if not self._opened and type(self._framing) is not AwsEvents:
                    chunk = chunk.lstrip(PADDING)
                    self._opened = bool(chunk)
                    if opens_events(chunk):
                        self._framing = Lines()
                self._take(self._framing.feed(chunk))
            except Exception:
                self._lose_track()
                raise
        if self._answer.over:  # Many clients stop reading here, and some never close.
            self.ended(FINISHED)

    def ended(self, how: str) -> None:
        """`how` is what became of the connection. The answer itself may know better."""
        answer = self._answer
        if self._framing and not answer.over:
            rest = list(self._framing.rest())
            answer.stopped |= bool(rest) and type(self._framing) is Whole
            self._take(rest)
        if answer.broken:
            self.state = ABORTED if answer.size else FAILED
        elif answer.stopped:
            self.state = FINISHED
        elif how == FINISHED and self._understood and (answer.running_usage or not answer.tokens.get("output")):
            self.state = ABORTED  # The server hung up in mid-answer.
        else:
            self.state = how
        self._framing = None

    def body(self) -> dict[str, Any]:
        """All that is ever sent of a call."""
        answer, tokens = self._answer, self._answer.tokens
        if self.state == FAILED or (self.state == FINISHED and not tokens.get("output") and answer.size):
            tokens = {}  # Half of a finished call's usage would pass for its whole charge.
        sizes = {"input": self._input_size, "output": answer.size}
        fields = {
            "taskId": self.task_id,
            "callId": self.id,
            "state": self.state,
            "since": clock.rfc3339(self._since),
            # Bedrock's prices go by its own ids, which its answers do not repeat.
            "model": self._model if self._route.provider == BEDROCK else answer.model or self._model,
            "provider": self._route.provider,
            "host": self._host,
            "responseId": answer.id,
            "size": {side: size for side, size in sizes.items() if size is not None},
            "tokens": tokens,
            "amount": self._stated_cost(),
        }
        return {field: value for field, value in fields.items() if value}

    def _stated_cost(self) -> str | None:
        """Only OpenRouter's is known to be in dollars, and with the caller's own key it is just the fee."""
        usage = self._answer.usage
        if self.state == FINISHED and f".{self._host}".endswith(".openrouter.ai") and not usage.get("is_byok"):
            cost = usage.get("cost")
            return f"{Decimal(str(cost)):f}" if isinstance(cost, int | float) and 0 <= cost < 1e6 else None
        return None

    def _take(self, documents: Iterable[Document]) -> None:
        for document in documents:
            self._understood = True
            self._answer.take(document)

    def _lose_track(self) -> None:
        """What was read so far must not pass for all of it."""
        self._framing, self._understood = None, False
        self._answer.size, self._answer.usage = None, {}
