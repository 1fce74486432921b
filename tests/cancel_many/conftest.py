import pytest

from tasks.services import agents, people


@pytest.fixture
def sign_in(client, db):
    """Nothing sends the outbox in this process, so the agents' URL is never called."""
    for name in ("worker", "helper"):
        agents.save(name, url="http://127.0.0.1:9")

    def sign_in(role="operator", scope=None, name=None):
        client.force_login(people.add(name or role, role, scope).user)
        return client

    return sign_in


@pytest.fixture
def operator(sign_in):
    return sign_in()
