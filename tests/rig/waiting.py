"""Waiting on a condition, with a failure that explains itself."""

import time

TIMEOUT = 45  # Seconds. A harness starts slowly when three workers share two cores.
_INTERVAL = 0.05


def until(condition, what, *, timeout=TIMEOUT, report=str):
    """Return the first true value of `condition()`. On a timeout, fail with `what` and `report()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout} s for {what}.\n{report()}")
        time.sleep(_INTERVAL)
    return value
