"""This run's own folder, database and ports."""

import atexit
import os
import shutil
import socket
import tempfile
from pathlib import Path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


DATABASE = os.environ.get("TASKWAKE_TEST_DATABASE") or "sqlite"
if DATABASE not in ("sqlite", "postgresql"):
    raise SystemExit("TASKWAKE_TEST_DATABASE must be sqlite or postgresql.")
POSTGRES_PORT = free_port()
ROOT = Path(tempfile.mkdtemp(prefix="taskwake-test-"))
atexit.register(shutil.rmtree, ROOT, ignore_errors=True)
