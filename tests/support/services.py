"""Throw-away PostgreSQL and Redis servers, from the system's binaries."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.scratch import free_port
from tests.support.waiting import wait_for


class Service:
    """`start` and `stop` may be repeated: the port and the data stay."""

    stop_signal = signal.SIGTERM

    def __init__(self, port=None):
        self.port = port or free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="taskwake-service-"))
        self.process = None
        self.identity = {}

    def start(self):
        log = self.folder / "log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                self.command(), stdout=output, stderr=output, cwd=self.folder, **self.identity
            )
        wait_for(lambda: self.process.poll() is not None or self.answers(), type(self).__name__)
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait(60)
            self.process = None

    def restart(self):
        self.stop()
        self.start()

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Redis(Service):
    @staticmethod
    def binary():
        return shutil.which("redis-server") or shutil.which("valkey-server")

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [self.binary(), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]


class Postgres(Service):
    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to leave.

    @staticmethod
    def binary():
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        found = shutil.which("initdb") or (debian and debian[-1])
        return Path(found).resolve().with_name("postgres") if found else None

    def __init__(self, port=None, durable=False):
        super().__init__(port)
        self.durable = durable
        self._numbers = itertools.count(1)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(self.folder, "nobody")
            self.identity = {"user": "nobody", "extra_groups": []}
        initdb = [self.binary().with_name("initdb"), "-D", "data", "-U", "taskwake", "-A", "trust", "-E", "UTF8"]
        subprocess.run(
            [*initdb, "--no-locale", "--no-sync"], check=True, capture_output=True, cwd=self.folder, **self.identity
        )

    def command(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-N", "200"]
        if not self.durable:
            # Tests roll back, so autovacuum would tell the planner, at random moments, that full tables are empty.
            options += ["-F", "-c", "autovacuum=off"]
        return [self.binary(), "-D", "data", *options]

    def url(self, database):
        return f"postgresql://taskwake@127.0.0.1:{self.port}/{database}"

    def new_url(self, template=None):
        """Of a copy of the template, or else of a database that the first command will create."""
        name = f"scratch_{next(self._numbers)}"
        if template:
            with psycopg.connect(self.url("postgres"), autocommit=True) as session:
                session.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def answers(self):
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True
