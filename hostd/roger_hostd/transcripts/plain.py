"""Reads the format for custom agents: {"session": ID, "role": "user" | "system" | "tool", "text": TEXT}."""

from collections.abc import Iterator

from roger_hostd.transcripts.reader import Reader, Record


def _texts(record: Record, session: str) -> Iterator[str]:
    received = record.get("session") == session and record.get("role") in ("user", "system", "tool")
    if received and isinstance(text := record.get("text"), str):
        yield text


READER = Reader(_texts)
