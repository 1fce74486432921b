import pytest
from django.test import Client

from tasks.eventlog import health
from tasks.services import people


@pytest.fixture
def signed_in():
    """Makes a person, and gives a client that is signed in as them."""

    def sign_in(role, agents=None, name=None):
        client = Client()
        client.person = people.add(name or "-".join([role, *(agents or ())]), role, agents)
        client.force_login(client.person.user)
        return client

    return sign_in


@pytest.fixture(autouse=True)
def no_notes_from_other_tests(monkeypatch):
    monkeypatch.setattr(health, "_notes", health._Notes())
