"""The words that go with an answer which a daemon gives while the coordinator is away."""

from roger_contract import durations


def caveat(stale_for: float | None) -> str:
    """Say that an answer is the host's own copy, and how old that is."""
    if stale_for is None:
        return "The coordinator is unreachable: this is the host's own copy, and may be incomplete."
    return f"The coordinator is unreachable: this is the host's own copy, from {durations.rough(stale_for)} ago."
