"""Log lines, as text or JSON, with secrets taken out."""

import json
import logging
import re
from datetime import UTC, datetime

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "request"}
_SECRETS = re.compile(
    r"(/login/|\bBearer\s+|(?:token|password|secret|key)=|[?&](?:code|state)=)[^\s\"'&]+"  # links, headers, queries
    r"|(://)[^\s/@]+(?=@)"  # credentials in a URL
    r"|\btw[a-z]?_[\w-]{16,}",  # our own tokens
    re.IGNORECASE,
)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def redact(text: str) -> str:
    return _SECRETS.sub(lambda found: f"{found[1] or found[2] or ''}[hidden]", text)


class Formatter(logging.Formatter):
    """Whatever a caller passes as `extra` becomes a field of the line."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = redact(record.getMessage())
        fields = {
            name: value if isinstance(value, int | float) else redact(str(value))
            for name, value in vars(record).items()
            if name not in _STANDARD
        }
        trace = redact(self.formatException(record.exc_info)) if record.exc_info else ""
        if self.as_json:
            line = {"time": time, "level": record.levelname.lower(), "logger": record.name, "message": message}
            return json.dumps(fields | line | ({"traceback": trace} if trace else {}))
        words = [time, record.levelname, f"{record.name}:", message, *(f"{k}={v}" for k, v in fields.items())]
        # Text from an agent must not start a line of its own, nor drive the terminal.
        return "\n  ".join(_escape(line) for line in [" ".join(words), *trace.splitlines()])


def _escape(line: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], line)
