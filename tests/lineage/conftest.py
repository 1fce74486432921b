import pytest

from tests.lineage.story import story, tell


@pytest.fixture(scope="module")
def told(server):
    tell(server, story())
    server.task("translator", "translation")  # The API waits for the warnings.
    return server
