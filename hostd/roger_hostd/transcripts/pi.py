"""Reads Pi's transcripts. Only the first record names the session. The envelopes that a fork copies are another's."""

from collections.abc import Iterator

from roger_hostd.transcripts.reader import Reader, Record, at, text_blocks


def _texts(record: Record, _session: str) -> Iterator[str]:
    message = record.get("message") if record.get("type") == "message" else None
    if record.get("type") == "custom_message":
        yield from text_blocks(record.get("content"), "text")
    elif at(message, "role") in ("user", "toolResult"):
        yield from text_blocks(at(message, "content"), "text")
    elif at(message, "role") == "bashExecution" and not at(message, "excludeFromContext"):
        yield from text_blocks(at(message, "output"))


READER = Reader(_texts, owner=lambda first: first.get("type") == "session" and first.get("id"))
