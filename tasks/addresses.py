"""Where the servers of a data folder can be reached, so that a command can print a link to one.

Each holds a lock on a file that is named for its address. One that was killed therefore leaves no false answer.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, unquote

from filelock import FileLock, Timeout

_PREFIX = "serving."


@contextmanager
def published(folder: Path, url: str) -> Iterator[None]:
    with ExitStack() as stack:
        with suppress(OSError):  # With PostgreSQL and a given secret, the folder may be read-only.
            path = folder / f"{_PREFIX}{time.time_ns()}.{quote(url, safe='')}"
            stack.enter_context(FileLock(path))
            stack.callback(_remove, path)
            _running(folder)  # clears away what killed servers left
        yield


def newest(folder: Path) -> str | None:
    """The address of the running server that started last."""
    running = _running(folder)
    return unquote(max(running).name.split(".", 2)[2]) if running else None


def _running(folder: Path) -> list[Path]:
    running = []
    for path in folder.glob(f"{_PREFIX}*.*"):
        try:
            with FileLock(path, blocking=False):
                _remove(path)
        except Timeout:
            running.append(path)
        except OSError:  # another user's
            continue
    return running


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
