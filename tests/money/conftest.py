import pytest

from tasks.store.accounts import people


@pytest.fixture
def viewer(client, db):
    client.force_login(people.add("viewer", "viewer").user)
    return client
