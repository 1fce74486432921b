"""A skipped test is said loudly, and fails the run when TASKWAKE_TEST_NO_SKIPS is set."""

import os
from collections import Counter

import pytest


def _skipped(config):
    return config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped", [])


def pytest_terminal_summary(terminalreporter, config):
    if reasons := Counter(report.longrepr[2].removeprefix("Skipped: ") for report in _skipped(config)):
        terminalreporter.section("NOT TESTED", sep="!", red=True, bold=True)
        for reason, count in reasons.items():
            terminalreporter.line(f"{count} skipped: {reason}", red=True)


def pytest_sessionfinish(session):
    if os.environ.get("TASKWAKE_TEST_NO_SKIPS") and _skipped(session.config):
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
