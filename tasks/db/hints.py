"""“These tasks changed.” A hint only makes things quicker: whoever listens also looks by itself now and then."""

from collections.abc import Callable, Iterable

from django.db import transaction

Listener = Callable[[set[int]], object]

_listeners: list[Listener] = []


def listen(listener: Listener) -> Callable[[], None]:
    """Call the listener after each commit, on the committing thread. Returns the way to stop."""
    _listeners.append(listener)
    return lambda: _listeners.remove(listener)


def announce(pks: Iterable[int]) -> None:
    changed = set(pks)

    def tell() -> None:
        for listener in tuple(_listeners):
            listener(changed)

    transaction.on_commit(tell, robust=True)
