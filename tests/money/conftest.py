import pytest

from tasks.services import people


@pytest.fixture
def viewer(client, db):
    client.force_login(people.add("viewer", "viewer").user)
    return client
