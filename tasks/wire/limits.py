"""The limits on the size of input."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Limits:
    bytes: int = 16 * 1024 * 1024  # a request body, a WebSocket message, an event in a file
    batch: int = 5_000
    nesting: int = 100
    name: int = 512
    references: int = 10_000
    amount: int = 1_000_000_000

    @property
    def unusual(self) -> tuple[int, int] | None:
        """The two limits that decide which parts of an event are left out. None if both are the defaults."""
        chosen, usual = (self.name, self.amount), Limits()
        return None if chosen == (usual.name, usual.amount) else chosen

    def too_large(self, what: str) -> str:
        size = f"{self.bytes // 2**20} MiB" if self.bytes % 2**20 == 0 else f"{self.bytes} bytes"
        return f"{what} is over the limit of {size} (TASKWAKE_LIMIT_BYTES)."
