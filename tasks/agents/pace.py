"""How long to wait before asking about a task again, in seconds."""

_ASKS_A_SECOND = 25  # of one agent, in the ordinary course
_BYTES_A_SECOND = 100_000  # of one task's snapshots, each of which is kept in the log if it differs


def pause(*, quiet_for: float, fed: bool, pending_for: float | None, crowd: int, size: int) -> float:
    """`fed`: a live source is telling of the task. `crowd`: how many tasks of its agent are being asked about."""
    spread, heavy = crowd / _ASKS_A_SECOND, min(size / _BYTES_A_SECOND, 60)
    ordinary = max(_within(quiet_for / 2, 5, 60) if fed else _within(quiet_for / 10, 1, 30), spread, heavy)
    if pending_for is None:
        return ordinary
    return min(ordinary, max(_within(pending_for / 10, 2 if fed else 0.5, 30), spread / 4, heavy / 4))


def backoff(failures: int, longest: float) -> float:
    return min(2.0 ** min(failures - 1, 20), longest)


def _within(seconds: float, least: float, most: float) -> float:
    return min(max(seconds, least), most)
