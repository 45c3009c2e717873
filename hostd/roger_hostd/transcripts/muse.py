"""Muse Code. Only committed tool output counts, and only in the session's own stream: others are subagents."""

import json
from collections.abc import Iterator

from roger_hostd.transcripts.reader import Reader, Record, at, items


def _texts(record: Record, session: str) -> Iterator[str]:
    event = at(record, "payload", "event")
    kinds = record.get("payload_type"), at(record, "payload", "kind"), at(event, "kind")
    if at(record, "stream", "id") != session or kinds != ("runtime.session", "run", "tool_result_batch_committed"):
        return
    for result in items(at(event, "results")):
        if isinstance(text := at(result, "text"), str):
            yield _received(text)


def _received(text: str) -> str:
    """The shell tool's text is itself JSON. Its `command` is the model's own writing, and is no evidence."""
    try:
        output = at(json.loads(text), "output")
    except (ValueError, RecursionError):
        return text
    return output if isinstance(output, str) else text


READER = Reader(_texts, layout="*/*/*/{session}/session.jsonl")
