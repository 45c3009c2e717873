"""The words that go with an answer which a daemon gives while the coordinator is away."""

from roger_contract import durations


def caveat(stale_for: float | None, partial: bool | None = None) -> str:
    """Say that an answer is the host's own copy, how old that is, and whether it has gaps."""
    age = "" if stale_for is None else f", from {durations.rough(stale_for)} ago"
    gaps = ", and may be incomplete" if partial or stale_for is None else ""
    return f"The coordinator is unreachable: this is the host's own copy{age}{gaps}."
