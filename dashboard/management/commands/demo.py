import os
import sys
from argparse import ArgumentParser
from typing import Any, NoReturn

import platformdirs
from django.conf import settings
from django.core.management.base import CommandError

from dashboard import environment
from dashboard.management.commands.serve import port_number, refuse_windows
from tasks.demo.launch import CannotStart, fleet
from tasks.management.base import TaskwakeCommand
from tasks.services.people import login_link

# These belong to the real installation, which the demo must not fill with made-up tasks.
NOT_FOR_THE_DEMO = ("TASKWAKE_DATABASE_URL", "TASKWAKE_REDIS_URL", "TASKWAKE_PUBLIC_URL")


class Command(TaskwakeCommand):
    help = "Serves the dashboard with live example agents, in a data folder of its own unless TASKWAKE_DATA_DIR is set."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=port_number, default=8000, help="0 picks a free one (default: %(default)s)")

    def execute(self, *args: Any, **options: Any) -> Any:
        refuse_windows()
        if not (settings.DEMO and environment.text("DATA_DIR")):
            _start_again_as_demo(options["port"])
        return super().execute(*args, **options)

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        try:
            with fleet(settings.DATA_DIR / "fleet", environment.number("DEMO_PACE", 1)) as begin:
                from dashboard.server import CannotListen, serve  # Slow, so the agents load meanwhile.

                def ready(url: str) -> None:
                    begin(url)
                    self.stderr.write(f"The agents' work and costs are simulated. Data: {settings.DATA_DIR}", str)
                    self.stdout.write(
                        f"Taskwake is listening on {url}\nSign in, once, with this link: {login_link(url)}"
                    )
                    self.stdout.flush()

                try:
                    serve("127.0.0.1", port, on_ready=ready)
                except CannotListen as error:
                    raise CommandError(error) from None
        except CannotStart as error:
            raise CommandError(error) from None


def _start_again_as_demo(port: int) -> NoReturn:
    """Settings are read before a command is chosen, so other settings need a new start."""
    variables = os.environ | {"TASKWAKE_DEMO": "1"}
    if not environment.text("DATA_DIR"):
        variables = {name: value for name, value in variables.items() if name not in NOT_FOR_THE_DEMO}
        variables["TASKWAKE_DATA_DIR"] = platformdirs.user_data_dir("taskwake-demo")
    manage = str(settings.BASE_DIR / "manage.py")
    os.execve(sys.executable, [sys.executable, manage, "demo", "--port", str(port)], variables)
