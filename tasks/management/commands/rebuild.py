from contextlib import closing
from typing import Any

from tasks.management.base import TaskwakeCommand
from tasks.management.meter import Meter
from tasks.queries import aside
from tasks.queries.search import Filters, matching
from tasks.services.rebuild import rebuild


class Command(TaskwakeCommand):
    help = "Derives everything again from the event log. It sends nothing to any agent."

    def handle(self, *args: Any, **options: Any) -> None:
        with closing(Meter(self.stderr, "Rebuilding", matching(Filters(), None).count(), "tasks")) as meter:
            count = rebuild(meter.advance)
        self.stdout.write(f"Rebuilt {count:,} tasks.")
        if left := aside.count(None):
            self.stderr.write(f"Set aside after an error: {left:,}. `report --check set_aside` lists them.")
