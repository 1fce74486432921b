#!/usr/bin/env python
"""Taskwake's command line: `python manage.py` in a checkout, `taskwake` once installed."""

import gc
import os
import sys
from pathlib import Path


def main() -> None:
    # First on the path, so that a user's own tasks.py cannot shadow the `tasks` package.
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    gc.set_threshold(50_000)  # A batch of events is many small objects, and none is in a cycle.
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    from django.core.management import execute_from_command_line

    from dashboard.environment import BadSetting

    try:
        execute_from_command_line(sys.argv)
    except BadSetting as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # `taskwake report | head`. Python would complain again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)


if __name__ == "__main__":
    main()
