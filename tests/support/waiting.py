import time


def wait_for(condition, what="", timeout=45, interval=0.03):
    """Returns the condition's first true value. An AssertionError inside it means "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if last := condition():
                return last
        except AssertionError as error:
            last = error
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout} s for {what or condition}. Last seen: {last!r}")
        time.sleep(interval)
