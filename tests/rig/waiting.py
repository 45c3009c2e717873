"""Waiting on a condition, with a failure that explains itself."""

import time

TIMEOUT = 45  # Seconds. A harness starts slowly when three workers share two cores.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.002, 0.05  # most conditions come true within milliseconds


def until(condition, what, *, timeout=TIMEOUT, report=str):
    """Return the first true value of `condition()`. On a timeout, fail with `what` and `report()`."""
    deadline, pause = time.monotonic() + timeout, _FIRST_PAUSE
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout} s for {what}.\n{report()}")
        time.sleep(pause)
        pause = min(1.5 * pause, _LONGEST_PAUSE)
    return value
