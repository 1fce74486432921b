import pytest

from tests.peers import model_server
from tests.peers.peer import KINDS, start


@pytest.fixture(scope="session")
def py1():
    with start("py1") as peer:
        yield peer


@pytest.fixture(scope="session")
def py03():
    with start("py03") as peer:
        yield peer


@pytest.fixture(scope="session")
def js1():
    with start("js1") as peer:
        yield peer


@pytest.fixture(params=KINDS)
def peer(request):
    """Each of the three in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def models():
    with model_server.start() as server:
        yield server
