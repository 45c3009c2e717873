"""How notifications are spaced out, by a daemon and by the coordinator alike."""

from roger_contract.limits import MINUTE

GRACE_SECONDS = 2  # that a process gives a notification to finish when it stops


def pause(entries: int, failures: int) -> float:
    """Return the seconds to rest after a notification, so that a burst gathers; or before a failed one is retried."""
    if failures:
        return min(2.0 ** min(failures, 6), MINUTE)
    return 2 if entries == 1 else 5
