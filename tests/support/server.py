"""An installation of Taskwake, driven from outside as a user would."""

import itertools
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from urllib.parse import quote

import httpx
from websockets.sync.client import connect

from tests.support.forks import Fork
from tests.support.waiting import wait_for

MANAGE = Path(__file__).resolve().parents[2] / "manage.py"
_numbers = itertools.count(1)


class Server:
    """A data folder and a database, the commands that work on them, and one `serve` process once started."""

    command = "serve"
    forked = False  # whether `run` and `start` may fork. The tests do; the benchmarks measure real starts.

    def __init__(self, folder, *arguments, **env):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.arguments = arguments
        self.env = {"TASKWAKE_DATA_DIR": str(folder), **{name: str(value) for name, value in env.items()}}
        self.port = 0
        self.process = None
        self._log = self.folder / f"serve-{next(_numbers)}.log"
        self.tokens = {}

    def popen(self, *arguments, env=None, **options):
        """Always in a new interpreter."""
        command = [sys.executable, MANAGE, *map(str, arguments)]
        return subprocess.Popen(command, env=self._environment(env), text=True, **options)

    def _environment(self, env):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("TASKWAKE_", "DJANGO_"))}
        return inherited | self.env | (env or {})

    def _launch(self, *arguments, env=None, **streams):
        # Python and the libraries read their own variables as they load, which for a fork is too late.
        if self.forked and all(name.startswith("TASKWAKE_") for name in self.env | (env or {})):
            return Fork([MANAGE, *arguments], self._environment(env), **streams)
        return self.popen(*arguments, env=env, **streams)

    def run(self, *arguments, input=None, check=True, env=None):
        theirs, ours = os.pipe()
        with TemporaryFile("w+") as out, TemporaryFile("w+") as err:
            with os.fdopen(theirs) as stdin:
                process = self._launch(*arguments, env=env, stdin=stdin, stdout=out, stderr=err)
            try:
                with suppress(BrokenPipeError), os.fdopen(ours, "w") as pipe:
                    pipe.write(input or "")
                process.wait(180)
            finally:
                process.kill()
            out.seek(0)
            err.seek(0)
            stdout, stderr = out.read(), err.read()
        assert not check or process.returncode == 0, f"{arguments} exited with {process.returncode}:\n{stderr}"
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def start(self, wait=True):
        """After `stop` or `kill` it comes back on the same port."""
        self._earlier = len(self.log)
        with self._log.open("a") as log, Path(os.devnull).open() as nothing:
            arguments = (self.command, "--port", self.port, *self.arguments)
            self.process = self._launch(*arguments, stdin=nothing, stdout=log, stderr=log)
        return self.wait() if wait else self

    def wait(self):
        def listening():
            return re.search(r"listening on http://\S+:(\d+)\n", self.log[self._earlier :])

        wait_for(lambda: listening() or self.process.poll() is not None, "the server", timeout=120)
        assert listening(), f"The server did not start:\n{self.log}"
        self.port = int(listening()[1])
        return self

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        process, self.process = self.process, None
        if http := self.__dict__.pop("http", None):
            http.close()
        if process:
            process.send_signal(how)
            try:
                return process.wait(60)
            finally:
                process.kill()

    def kill(self):
        self.stop(signal.SIGKILL)

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    @cached_property
    def http(self):
        """A client that sends no token."""
        return httpx.Client(base_url=self.url, timeout=60, trust_env=False)

    def add_agent(self, name, *options, env=None):
        """Returns its ingest token."""
        return self.run("agent", "add", name, *options, env=env).stdout.split()[-1]

    def token(self, role="admin", *agents):
        if (role, agents) not in self.tokens:
            limits = [word for agent in agents for word in ("--agent", agent)]
            added = self.run("token", "add", f"test-{role}-{next(_numbers)}", "--role", role, *limits)
            self.tokens[role, agents] = added.stdout.split()[-1]
        return self.tokens[role, agents]

    def login_link(self):
        return re.findall(r"https?://\S+", self.run("login-link", "--port", self.port).stdout)[-1]

    def request(self, method, path, token=None, headers=None, **options):
        """As an administrator, unless another token is given."""
        headers = {"Authorization": f"Bearer {token or self.token()}", **(headers or {})}
        return self.http.request(method, path, headers=headers, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, **options):
        return self.request("POST", path, **options)

    def send(self, *events, agent="worker", token=None):
        """Posts one batch, all of which must be taken. `agent` is for the events that name none."""
        batch = {"batch": 1, "events": [{"agent": agent} | event for event in events]}
        response = self.post("/api/v1/events", token=token, content=json.dumps(batch))
        assert response.status_code == 200 and not response.json()["rejected"], response.text
        return response.json()

    def socket(self, token=None, **options):
        """An ingest WebSocket."""
        headers = {"Authorization": f"Bearer {token or self.token()}"}
        url = f"ws://127.0.0.1:{self.port}/ws/v1/events"
        return connect(url, additional_headers=headers, proxy=None, open_timeout=60, **options)

    def task(self, agent, task_id):
        """As the API gives it, or None."""
        response = self.get(f"/api/v1/tasks/{quote(agent, safe='')}/{quote(task_id, safe='')}")
        return None if response.status_code == 404 else response.raise_for_status().json()

    def task_url(self, agent, task_id):
        return f"{self.url}/tasks/{quote(agent, safe='')}/{quote(task_id, safe='')}"

    def report(self, *options):
        return json.loads(self.run("report", *options).stdout)["tasks"]
