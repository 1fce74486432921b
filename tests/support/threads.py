import threading

from tasks.db import threads


def finish_store_work():
    """Returns when all that was handed to `in_thread` has ended. Canceling its caller does not stop it."""
    count = threads._pool._max_workers
    all_free = threading.Barrier(count, timeout=60)
    for waiting in [threads._pool.submit(all_free.wait) for _ in range(count)]:
        waiting.result()
