"""Words the trusted line above an envelope, if there is something to say: its age, and what it asks."""

from roger_contract import durations, ids, limits


def caption(message_id: str, age: float, guidance: str | None) -> str | None:
    if age >= limits.MINUTE:
        return f"{ids.short(message_id)} was sent {durations.rough(age)} ago. {guidance or ''}".rstrip()
    return guidance and f"{ids.short(message_id)}: {guidance}"


def attached(places: list[str]) -> str:
    """Say where a message's files are, in the envelope's order. Their names are the sender's words, and stay out."""
    return f"Attached: {', '.join(places)}"


def place(path: str | None, problem: str | None) -> str:
    return path or f"({problem})"
