"""Marks each test by the fixtures that it uses, so that a new one lands in the right run by itself."""

import pytest

# `server` and `install` use `new_database`.
_PROCESSES = {"new_database", "browser", "postgres", "redis", "peer", "py1", "py03", "js1", "models"}


def is_transactional(item):
    mark = item.get_closest_marker("django_db")
    return "transactional_db" in item.fixturenames or bool(mark and mark.kwargs.get("transaction"))


def _follows_the_database(item):
    """Whether TASKWAKE_TEST_DATABASE changes what it tests. One that asks for `postgres` is on that in every run."""
    used = set(item.fixturenames)
    in_process = item.get_closest_marker("django_db") or used & {"db", "transactional_db"}
    return in_process or ("new_database" in used and "postgres" not in used)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if _PROCESSES.intersection(item.fixturenames) and not item.get_closest_marker("quick"):
            item.add_marker("slow")
        if _follows_the_database(item):
            item.add_marker("database")
    result = yield  # -m chooses here
    # The demo's agents take minutes of waiting, which others can fill only if they start first.
    items.sort(key=lambda item: not hasattr(item.module, "Demo"))
    return result
