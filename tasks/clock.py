"""The dashboard's clock."""

import time

from tasks.rules.units import Time


def now() -> Time:
    return time.time_ns() // 1000
