"""Tells a failure that some data caused from one that would have befallen any work."""

from django.db import DataError, Error, IntegrityError, OperationalError

_PAST_A_LIMIT = "54"  # PostgreSQL's class for a value that is too large to index, and the like
_SQLITE_LIMITS = ("integer overflow", "string or blob too big")


def is_outage(error: Exception) -> bool:
    """Both databases report some bad values as an OperationalError, as they do a full disk."""
    if isinstance(error, OperationalError):
        code = getattr(error.__cause__, "sqlstate", None) or ""
        return not (code.startswith(_PAST_A_LIMIT) or str(error) in _SQLITE_LIMITS)
    return isinstance(error, Error | OSError) and not isinstance(error, DataError | IntegrityError)
