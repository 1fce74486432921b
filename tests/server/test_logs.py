"""What reaches the log."""

import json
import logging

import pytest

from dashboard.logs import Formatter


def line(as_json, message, **extra):
    return Formatter(as_json).format(logging.makeLogRecord({"msg": message, "name": "n", "levelname": "INFO", **extra}))


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "Internal Server Error: /login/SECRETSECRETSECRET",
        "Authorization: Bearer SECRET",
        "postgresql://taskwake:SECRET@db/taskwake",
        "GET /oidc/callback?code=SECRET&x=1",
        "client_secret=SECRET",
        "'tw_SECRETSECRETSECRETSECRET'",
    ],
)
def test_secrets_are_hidden_in_messages_fields_and_tracebacks(text, as_json):
    written = line(as_json, text, field=text, exc_info=(ValueError, ValueError(text), None))
    assert "SECRET" not in written and written.count("[hidden]") == 3


def test_fields_are_kept():
    assert json.loads(line(True, "Hello", job="x", pause=2)).items() >= {"job": "x", "pause": 2}.items()
    assert line(False, "Hello", job="x").endswith("INFO n: Hello job=x")


def test_text_cannot_start_a_line_or_drive_the_terminal():
    assert line(False, "a\nb\x1b[2J").endswith(r"a\nb\x1b[2J")
