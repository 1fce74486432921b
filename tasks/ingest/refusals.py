"""Why a whole request or message is turned away."""

from django.conf import settings


class Refusal(Exception):
    def __init__(self, status: int, text: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(text)
        self.status = status
        self.headers = headers


def too_large(what: str) -> str:
    size = settings.LIMITS.bytes
    shown = f"{size // 2**20} MiB" if size % 2**20 == 0 else f"{size} bytes"
    return f"{what} is over the limit of {shown} (TASKWAKE_LIMIT_BYTES)."
