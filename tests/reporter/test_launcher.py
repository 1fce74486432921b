"""`taskwake-run` as a command: what it passes on, and what it says."""

import json
import os
import signal
import subprocess
import sys
import tomllib

import pytest
from taskwake_reporter import launcher
from taskwake_reporter.version import VERSION

from tests.reporter.programs import LAUNCHER, ROOT, environment
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

# An exit waits only two seconds for the dashboard, which on a busy machine may not be enough to connect.
FLUSH = "\nimport taskwake_reporter; assert taskwake_reporter.instrument().flush(45)"
SPEND = "taskwake_reporter.instrument().spend(1, task_id='t')" + FLUSH


@pytest.fixture
def launch(receiver, tmp_path):
    """Runs code under the launcher, with `tmp_path` on its PYTHONPATH."""

    def run(code, python=(sys.executable,), **settings):
        env = environment(receiver.url, "secret") | settings
        env["PYTHONPATH"] += os.pathsep + str(tmp_path)
        return subprocess.run([*LAUNCHER, *python, "-c", code], env=env, capture_output=True, text=True, timeout=60)

    return run


def pretend_sdk(folder, version, handlers):
    """An a2a-sdk that hides the real one."""
    package = folder / "a2a/server/request_handlers"
    package.mkdir(parents=True)
    for level in (package, package.parent, package.parent.parent):
        (level / "__init__.py").touch()
    (package / "default_request_handler.py").write_text(handlers)
    (folder / f"a2a_sdk-{version}.dist-info").mkdir()
    (folder / f"a2a_sdk-{version}.dist-info/METADATA").write_text(f"Name: a2a-sdk\nVersion: {version}\n")


def test_the_package_has_the_command_and_the_version():
    project = tomllib.loads((ROOT / "reporter/pyproject.toml").read_text())["project"]
    assert (project["version"], project["scripts"]) == (VERSION, {"taskwake-run": "taskwake_reporter.launcher:main"})


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([], 2, "name the command"),
        (["--"], 2, "name the command"),
        (["--verbose", "python"], 2, "there is no option --verbose"),
        (["no-such-command"], 127, "cannot run no-such-command: command not found"),
        (["agent.py"], 127, "Try: taskwake-run python agent.py"),
        ([str(ROOT / "README.md")], 126, "Permission denied"),
    ],
)
def test_a_command_that_cannot_be_run_is_named(arguments, status, words):
    done = subprocess.run([*LAUNCHER, *arguments], env=environment(), capture_output=True, text=True, timeout=60)
    assert done.returncode == status
    assert words in done.stderr


@pytest.mark.parametrize(
    ("command", "option"),
    [("python -I a.py", "-I"), ("/bin/python3 -u -sE a.py", "-E"), ("python a.py -I", None), ("curl -I", None)],
)
def test_options_that_keep_the_reporter_out_are_noticed(command, option):
    assert launcher._isolating_option(command.split()) == option


def test_the_output_and_the_exit_status_are_the_commands_own(launch, receiver):
    done = launch("import os, sys; print(os.getppid(), 'a2a' in sys.modules); sys.exit(7)")
    assert (done.returncode, done.stdout) == (7, f"{os.getpid()} False\n")
    [line] = done.stderr.splitlines()
    assert line.startswith(f"Taskwake {VERSION} found a2a-sdk 1.")
    assert "It reports tasks, cancels, delegations" in line
    assert receiver.connections == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_command_as_it_would_have(launch, number):
    assert launch(f"import signal; signal.raise_signal({int(number)})").returncode == -number


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"TASKWAKE_TOKEN": ""}, "TASKWAKE_TOKEN must be set"), ({"TASKWAKE_URL": "localhost"}, "URL must look like")],
)
def test_the_agent_runs_without_its_settings(launch, settings, words):
    done = launch("print('ran')", **settings)
    assert (done.returncode, done.stdout) == (0, "ran\n")
    [line] = done.stderr.splitlines()
    assert words in line


def test_settings_that_the_program_loads_later_still_count(launch, receiver):
    load = "import os, taskwake_reporter; os.environ['TASKWAKE_TOKEN'] = 'secret'\n"
    launch(load + SPEND, TASKWAKE_TOKEN="")
    assert receiver.bodies("spend") == [{"amount": "1", "taskId": "t"}]


def test_the_programs_own_sitecustomize_runs_once(launch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; RUNS = sys.runs = getattr(sys, 'runs', 0) + 1")
    assert launch("import sitecustomize; print(sitecustomize.RUNS)").stdout == "1\n"


def test_a_helper_process_is_left_untouched(launch, receiver):
    helper = "import signal, sys; print('taskwake_reporter' in sys.modules, signal.getsignal(15) == signal.SIG_DFL)"
    done = launch(f"import subprocess, sys; subprocess.run([sys.executable, '-c', {helper!r}])")
    assert (done.stdout, len(done.stderr.splitlines()), receiver.connections) == ("False True\n", 1, 0)


def test_another_environment_borrows_only_what_the_reporter_needs(launch, receiver, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    code = "import importlib.util, taskwake_reporter; print(importlib.util.find_spec('django'))\n"
    done = launch(code + SPEND, [tmp_path / "bare/bin/python"])
    assert done.stdout == "None\n"
    assert len(receiver.bodies("spend")) == 1
    [greeting] = receiver.greetings
    assert "neither a2a-sdk nor fasta2a is installed" in greeting["blind"][0]
    assert greeting["blind"][0] in done.stderr
    assert "tasks" not in greeting["sees"]


def test_a_hook_that_fails_is_told_and_breaks_nothing(launch, receiver, tmp_path):
    pretend_sdk(tmp_path, "7.0.0", "class DefaultRequestHandler:\n    def answer(self): return 42")
    done = launch(
        "from a2a.server.request_handlers.default_request_handler import DefaultRequestHandler\n"
        "print(DefaultRequestHandler().answer())" + FLUSH
    )
    assert (done.returncode, done.stdout) == (0, "42\n")
    start, failure = done.stderr.splitlines()
    assert "a2a-sdk 7.0.0 is not a version that it knows" in start
    assert failure.startswith("Taskwake: Cannot see a2a-sdk's tasks: a hook failed (")
    greeting = wait_for(lambda: receiver.greetings)[-1]
    assert failure.removeprefix("Taskwake: ") in greeting["blind"]
    assert not {"tasks", "cancels"} & set(greeting["sees"])


def test_a_handler_that_cannot_be_wrapped_still_answers(launch, receiver, tmp_path):
    methods = ("on_message_send", "on_message_send_stream", "on_cancel_task")
    source = "class DefaultRequestHandler:\n" + "".join(f"    async def {m}(self, x): return x\n" for m in methods)
    pretend_sdk(tmp_path, "1.99.0", source)
    done = launch(
        "from a2a.server.request_handlers.default_request_handler import DefaultRequestHandler\n"
        "import asyncio; handler = DefaultRequestHandler()\n"
        "print(asyncio.run(handler.on_cancel_task(1)), asyncio.run(handler.on_message_send(2)))"
    )
    assert (done.returncode, done.stdout) == (0, "1 2\n")
    assert done.stderr.count("Cannot see the tasks of DefaultRequestHandler") == 1


def test_instrument_starts_once_and_keeps_later_arguments(launch, receiver, tmp_path):
    done = launch(f"""
from taskwake_reporter import instrument
first, named = instrument(), instrument(agent="writer", state_dir={json.dumps(str(tmp_path))})
assert first is not named and named is instrument(agent="writer", state_dir={json.dumps(str(tmp_path))})
with first.task("t"):
    named.effect("email", lambda: None, key="k")
    first.spend(1)
assert named.flush(45) and first.flush(45)
""")
    assert done.returncode == 0, done.stderr
    assert sorted((event["agent"], *event.keys() & {"effect", "spend"}) for event in receiver.stored) == [
        ("writer", "effect"),
        ("writer", "spend"),
    ]
    assert (tmp_path / "writer.effects.sqlite3").exists()
    assert {(greeting["agent"], greeting["automatic"]) for greeting in receiver.greetings} == {("writer", True)}


def test_a_reporter_of_another_agent_is_kept_apart(launch):
    done = launch("""
from taskwake_reporter import Reporter, instrument
from types import SimpleNamespace as Part
other = Reporter(token="another")
other.wrap(Part(agent_executor=Part(execute=0, cancel=0), task_store=Part(save=0), on_cancel_task=0))
with other.task("t"):
    print(instrument().task_id)
other.close(0)
""")
    assert done.stdout == "None\n"
    assert "own Reporter reports for another token" in done.stderr


def test_install_warns_where_there_is_no_sdk(receiver, tmp_path):
    code = "import sys; sys.modules['a2a'] = None; from importlib import metadata; metadata.version = None\n"
    code += "from taskwake_reporter import Reporter; Reporter().install()"
    env = environment(receiver.url, "secret")
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0
    assert "install() needs a2a-sdk" in done.stderr
