import pytest

from tasks.services import people


@pytest.fixture
def operator(client, db):
    client.force_login(people.add("operator", "operator").user)
    return client
