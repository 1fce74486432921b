"""Fixtures for every test. docs/development.md describes them."""

import gc
import os
import shutil
import sys
from contextlib import ExitStack
from functools import cache
from unittest import mock

import pytest
from django.db import connections

from tests.support import browser as browsers
from tests.support.scratch import DATABASE, POSTGRES_PORT
from tests.support.server import Server
from tests.support.services import Postgres, Redis

pytest_plugins = ["tests.peers.fixtures", "tests.support.selection", "tests.support.skips"]
Server.forked = True


def pytest_collection_finish():
    """As `serve` does. Collecting garbage took a seventh of the time of the tests that render many pages."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def postgres():
    """Shared by the whole run. A test that stops PostgreSQL makes a `Postgres()` of its own."""
    if not Postgres.binary():
        pytest.skip("PostgreSQL is not installed")
    with Postgres(POSTGRES_PORT) as service:
        yield service


@pytest.fixture
def redis():
    if not Redis.binary():
        pytest.skip("Redis is not installed")
    with Redis() as service:
        yield service


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if DATABASE == "postgresql":
        request.getfixturevalue("postgres")


@pytest.fixture(scope="session")
def django_db_setup(django_db_modify_db_settings, django_db_blocker):
    """Never torn down: the database is thrown away whole, and the store's threads still hold connections to it."""
    from django.test.utils import setup_databases

    with django_db_blocker.unblock():
        setup_databases(verbosity=0, interactive=False, serialized_aliases=[])
    yield
    if DATABASE == "postgresql":
        connections["default"].close_pool()


@pytest.fixture(autouse=True)
def _no_work_outlives_its_test(request):
    """Between tests pytest-django blocks the database. A thread caught in a transaction then keeps autocommit off,
    so it begins no more with the write lock, and fails some later test at once with "database is locked".
    """
    from tests.support.selection import is_transactional
    from tests.support.threads import finish_store_work

    if threaded := is_transactional(request.node):
        request.getfixturevalue("transactional_db")  # so that it is torn down after this
    yield
    if threaded:
        finish_store_work()


@pytest.fixture(autouse=True)
def _no_error_is_hidden(request, caplog):
    """The product goes on past a task that fails, which would hide a bug from the test that found it."""
    yield
    if "failing" not in request.fixturenames:
        loggers = ("tasks.eventlog.aside", "dashboard.live.view")
        if hidden := [record for record in caplog.get_records("call") if record.name in loggers]:
            raise hidden[0].exc_info[1]


@pytest.fixture(autouse=True)
def _answers_wait_for_all_text():
    """An answer gives up on quotes after two seconds, which a busy machine can pass. A `server` keeps that limit."""
    with mock.patch("tasks.derived.derive._TEXT_WAIT", 45):
        yield


@pytest.fixture(scope="session")
def new_database(request, tmp_path_factory):
    """Gives a data folder a database of the kind that this run is on, and returns the settings for it."""
    postgres = request.getfixturevalue("postgres") if DATABASE == "postgresql" else None

    @cache
    def migrated():
        """Copying this is much quicker than migrating each."""
        env = {"TASKWAKE_DATABASE_URL": postgres.url("migrated")} if postgres else {}
        template = Server(tmp_path_factory.mktemp("template"), **env)
        template.run("rebuild")
        return template

    def make(folder, empty):
        template = None if empty else migrated()
        if postgres:
            return {"TASKWAKE_DATABASE_URL": postgres.new_url(template and "migrated")}
        if template:
            shutil.copy(template.folder / "taskwake.sqlite3", folder)
        return {}

    return make


def _installations(tmp_path_factory, new_database):
    made = []

    def install(*arguments, beside=None, empty=False, **env):
        """`arguments` are for `serve`. `beside` shares another's folder and settings. `empty` has no database yet."""
        folder = beside.folder if beside else tmp_path_factory.mktemp("data")
        server = Server(folder, *arguments, **(beside.env if beside else new_database(folder, empty)) | env)
        if beside:
            server.tokens = beside.tokens
        made.append(server)
        stack.callback(server.stop)
        return server

    with ExitStack() as stack:
        yield install
    for server in made:
        print(server.log, file=sys.stderr)  # shown when a test fails


@pytest.fixture
def install(tmp_path_factory, new_database):
    """Makes installations that are not yet started, and stops them after the test."""
    yield from _installations(tmp_path_factory, new_database)


@pytest.fixture(scope="module")
def module_install(tmp_path_factory, new_database):
    yield from _installations(tmp_path_factory, new_database)


@pytest.fixture(scope="module")
def server(module_install):
    """A running server, shared by the tests of one file."""
    return module_install().start()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and isinstance(server := getattr(item, "funcargs", {}).get("server"), Server):
        report.sections.append(("Server log", server.log[-8000:]))
    return report


@pytest.fixture(scope="module")
def browser():
    """For one file only: while Playwright is open its event loop runs in this thread, and no other can."""
    try:
        with pytest.MonkeyPatch.context() as patch, browsers.chromium() as browser:
            patch.setitem(os.environ, "DJANGO_ALLOW_ASYNC_UNSAFE", "1")
            yield browser
    except browsers.NoBrowser as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def session_state(browser, server):
    page = browsers.signed_in(browser, server)
    state = page.context.storage_state()
    page.context.close()
    return state


@pytest.fixture
def page(browser, server, session_state):
    """A blank page, signed in to `server` as its administrator. A script error or a CSP violation fails the test."""
    context = browser.new_context(
        base_url=server.url, storage_state=session_state, viewport={"width": 1360, "height": 900}
    )
    page = context.new_page()
    page.faults = []
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    page.on("console", lambda line: "Content Security Policy" in line.text and page.faults.append(line.text))
    yield page
    context.close()
    assert not page.faults
