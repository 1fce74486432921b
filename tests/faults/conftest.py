import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.agents.scripted import Scripted


@pytest.fixture
def threads():
    """Not waited for: after a failure, the work ends when its server is stopped."""
    pool = ThreadPoolExecutor(16)
    yield pool
    pool.shutdown(wait=False, cancel_futures=True)


@pytest.fixture
def scripted():
    with Scripted() as agent:
        yield agent


@pytest.fixture(scope="session")
def limit():
    """Sets a resource limit on a running process. None lifts it."""
    if not hasattr(resource, "prlimit"):
        pytest.skip("prlimit is not available")

    def limit(process, kind, value):
        _, hard = resource.prlimit(process.pid, kind)
        resource.prlimit(process.pid, kind, (hard if value is None else value, hard))

    return limit
