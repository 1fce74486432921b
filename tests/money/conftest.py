import pytest

from tasks.store import people


@pytest.fixture
def viewer(client, db):
    client.force_login(people.add("viewer", "viewer").user)
    return client
