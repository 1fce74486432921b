"""Tells listeners in this process which tasks a commit changed. Hints can be lost, so listeners also poll."""

from collections.abc import Callable, Iterable

from django.db import transaction

Listener = Callable[[set[int]], object]

_listeners: list[Listener] = []


def listen(listener: Listener) -> Callable[[], None]:
    """Call the listener after each commit, on the committing thread. Returns a function that unsubscribes."""
    _listeners.append(listener)
    return lambda: _listeners.remove(listener)


def announce(pks: Iterable[int]) -> None:
    changed = set(pks)

    def tell() -> None:
        for listener in tuple(_listeners):
            listener(changed)

    transaction.on_commit(tell, robust=True)
