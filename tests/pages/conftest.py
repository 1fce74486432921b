import pytest

from tasks.store.accounts import people


@pytest.fixture
def operator(client, db):
    client.force_login(people.add("operator", "operator").user)
    return client
