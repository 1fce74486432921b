"""Runs a Python script in a fork of a process that has already imported the libraries, which is most of a start.

Each fork is a real process, with its own environment, settings and exit status. Nothing of Taskwake is loaded before.
"""

import atexit
import gc
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module

# Not daphne.server: importing it makes an event loop, which forks must not share.
LIBRARIES = """
    django.contrib.auth.hashers django.contrib.messages django.core.handlers.asgi django.core.management
    django.core.management.commands.migrate django.db.backends.postgresql.base django.db.backends.sqlite3.base
    django.forms django.template.defaulttags django.test django.views.generic ninja channels.generic.websocket
    daphne.http_protocol daphne.ws_protocol twisted.internet.asyncioreactor twisted.internet.endpoints
    a2a.client a2a.compat.v0_3.jsonrpc_transport a2a.compat.v0_3.rest_transport apprise cryptography.fernet
    dateutil.parser filelock genai_prices.data httpcore httpx msgspec opentelemetry.proto.trace.v1.trace_pb2
    platformdirs prometheus_client psycopg_pool rich.progress standardwebhooks whitenoise
"""
_asking = threading.Lock()


class Fork:
    """The part of `subprocess.Popen` that controls a process. The streams are open files."""

    def __init__(self, arguments, env, stdin, stdout, stderr):
        self.args, self.returncode = [str(argument) for argument in arguments], None
        self._channel, theirs = socket.socketpair()
        with theirs, _asking:
            socket.send_fds(_parent(), [b"."], [file.fileno() for file in (theirs, stdin, stdout, stderr)])
        self._channel.sendall(json.dumps([self.args, env, os.path.realpath(".")]).encode() + b"\n")
        self.pid = self._number()

    def _number(self):
        said = self._channel.recv(4, socket.MSG_WAITALL)
        assert said, "The process that forks has died."
        return int.from_bytes(said, signed=True)

    def wait(self, timeout=None):
        if self.returncode is None:
            waiting = select.poll()
            waiting.register(self._channel, select.POLLIN)
            if not waiting.poll(None if timeout is None else timeout * 1000):
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._channel:
                self.returncode = self._number()
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@cache
def _parent():
    """A socket to the process that forks, which ends when this one does."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, stdout=subprocess.DEVNULL)
    atexit.register(lambda: (ours.close(), process.wait()))
    return ours


def _import_libraries():
    from django.conf import settings
    from django.utils.functional import empty

    settings.configure()  # Ninja reads them as it is imported. Taskwake sets none of Ninja's.
    for name in LIBRARIES.split():
        import_module(name)
    settings._wrapped = empty
    assert threading.active_count() == 1 and "twisted.internet.reactor" not in sys.modules
    gc.freeze()  # or a collection in a fork would copy every page


def _reap(*_):
    """Ignoring the signal would do too, but `time` would then leave out the forks."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _serve():
    """Returns only in a fork, with the arguments of its script."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, _reap)
    with socket.socket(fileno=os.dup(0)) as requests:
        while descriptors := socket.recv_fds(requests, 1, 4)[1]:
            if os.fork() == 0:
                break
            for descriptor in descriptors:
                os.close(descriptor)
        else:
            os._exit(0)
    return _fork_and_report(*descriptors)


def _fork_and_report(channel, *streams):
    """Only its parent can learn how a process ended, so each fork has one that waits for it."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with socket.socket(fileno=channel) as asker, asker.makefile() as lines:
        arguments, env, folder = json.loads(lines.readline())
        if pid := os.fork():
            for stream in streams:
                os.close(stream)
            with suppress(ConnectionError):
                asker.sendall(pid.to_bytes(4, signed=True))
                asker.sendall(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]).to_bytes(4, signed=True))
            os._exit(0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    return arguments


if __name__ == "__main__":
    sys.dont_write_bytecode = False  # or each fork would compile Taskwake again
    _import_libraries()
    sys.argv = _serve()
    runpy.run_path(sys.argv[0], run_name="__main__")
