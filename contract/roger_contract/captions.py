"""Words the trusted line above an envelope, if there is something to say: its age, and what it asks."""

from roger_contract import durations, ids, limits


def caption(message_id: str, age: float, guidance: str | None) -> str | None:
    if age >= limits.MINUTE:
        return f"{ids.short(message_id)} was sent {durations.rough(age)} ago. {guidance or ''}".rstrip()
    return guidance and f"{ids.short(message_id)}: {guidance}"
