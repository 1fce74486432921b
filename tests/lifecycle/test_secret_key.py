"""Rotating the secret key leaves everything readable, wherever it stops."""

from pathlib import Path

import pytest
from asgiref.sync import async_to_sync
from django.core.management import CommandError, call_command

from dashboard import environment
from dashboard.access import socket_principal
from tasks import secret_file
from tasks.models.access import AuditEntry
from tasks.models.agents import Agent
from tasks.models.alerts import Destination
from tasks.rules.access import COMMAND_LINE
from tasks.rules.refusals import Refused
from tasks.services import credentials, secret_key
from tests.actions.walk import Browser

pytestmark = pytest.mark.django_db(transaction=True)

SECRETS = ["a bearer token", "whsec_key https://hooks.example"]


@pytest.fixture
def key_file(settings, tmp_path):
    settings.SECRET_FILE = tmp_path / "secret"
    settings.SECRET_KEY = environment.secret(settings.SECRET_FILE)
    Agent.objects.create(name="worker", credentials=credentials.seal(SECRETS[0]))
    Destination.objects.create(name="hook", webhook=True, secrets=credentials.seal(SECRETS[1]), kinds=[])
    return settings.SECRET_FILE


def opened():
    return [
        credentials.unseal(Agent.objects.get(name="worker").credentials),
        credentials.unseal(Destination.objects.get().secrets),
    ]


def restart(settings):
    settings.SECRET_KEY = environment.secret(settings.SECRET_FILE)
    settings.SECRET_KEY_FALLBACKS = environment.old_secrets(settings.SECRET_FILE)


def test_a_key_in_a_file_is_replaced_and_the_old_one_is_not_needed(key_file, settings):
    old = key_file.read_text()
    assert secret_key.rotate(COMMAND_LINE).resealed == 2
    assert (opened(), settings.SECRET_KEY) == (SECRETS, old)  # as in a server that was not restarted
    sealed_meanwhile = credentials.seal("later")
    assert [path.stat().st_mode & 0o077 for path in key_file.parent.iterdir()] == [0, 0]

    secret_file.previous_path(key_file).unlink()
    restart(settings)
    assert old != settings.SECRET_KEY
    assert (opened(), credentials.unseal(sealed_meanwhile)) == (SECRETS, "later")
    assert list(AuditEntry.objects.values_list("action", "detail")) == [("secret.rotate", '{"resealed": 2}')]
    settings.SECRET_KEY, settings.SECRET_FILE = old, None
    with pytest.raises(credentials.Unreadable):
        opened()


@pytest.mark.parametrize("files_written", [0, 1, 2])
def test_nothing_is_lost_if_it_stops_half_way(key_file, settings, monkeypatch, files_written):
    replace, written = Path.replace, []

    def replace_then_die(draft, path):
        if len(written) < files_written:
            written.append(replace(draft, path))
        if len(written) == files_written:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace_then_die)
        secret_key.rotate(COMMAND_LINE)
    restart(settings)
    assert opened() == SECRETS
    assert secret_key.rotate(COMMAND_LINE).resealed == 2
    restart(settings)
    assert opened() == SECRETS


def test_a_key_in_the_environment_needs_its_fallback_once(key_file, settings):
    old, settings.SECRET_KEY, settings.SECRET_FILE = settings.SECRET_KEY, "the new key", None
    with pytest.raises(CommandError, match="TASKWAKE_SECRET_KEY_FALLBACK"):
        call_command("rotate-secret")
    settings.SECRET_KEY_FALLBACKS = [old]
    assert [secret_key.rotate(COMMAND_LINE).resealed for _ in range(2)] == [2, 0]
    settings.SECRET_KEY_FALLBACKS = []
    assert (opened(), AuditEntry.objects.count(), key_file.read_text()) == (SECRETS, 1, old)


def test_what_no_key_opens_is_named_and_left(key_file):
    Agent.objects.create(name="lost", credentials="under a key that is gone")
    with pytest.raises(CommandError, match="unchanged: agent lost"):
        call_command("rotate-secret")
    assert (opened(), Agent.objects.get(name="lost").credentials) == (SECRETS, "under a key that is gone")


def test_a_damaged_file_of_old_keys_is_named_and_not_overwritten(key_file):
    key = key_file.read_text()
    secret_file.previous_path(key_file).write_text('"a key"')
    with pytest.raises(Refused, match="not a list of keys"):
        secret_key.rotate(COMMAND_LINE)
    with pytest.raises(environment.BadSetting, match=r"secret\.previous"):
        environment.old_secrets(key_file)
    assert key_file.read_text() == key


def test_people_stay_signed_in_even_if_a_socket_is_first_to_reconnect(key_file, settings):
    client = Browser("viewer").client
    secret_key.rotate(COMMAND_LINE)
    restart(settings)
    cookie = f"{settings.SESSION_COOKIE_NAME}={client.session.session_key}".encode()
    headers = [(b"cookie", cookie), (b"host", b"localhost"), (b"origin", b"http://localhost")]
    assert async_to_sync(socket_principal)({"headers": headers}).role == "viewer"
    assert client.get("/agents").status_code == 200
    settings.SECRET_KEY_FALLBACKS = []
    assert client.get("/agents").status_code == 200
