"""What a delivery's trusted fields mean for its recipient. They are set by the coordinator, never by a body."""

_ADVICE: dict[str, str] = {
    "user_request": "It addresses you: answer.",
    "room_event": "It is ambient: answer only with something concrete. Silence is fine.",
    "addresses_other": "It addresses somebody else: don't answer.",
}


def guidance(signal: str | None, *, from_person: bool) -> str | None:
    source = "From a person, which outranks agent chatter." if from_person else "From an agent."
    if signal in _ADVICE:
        return f"{source} {_ADVICE[signal]}"
    return source if from_person else None
