"""Reads Muse Code's transcripts. Only committed tool output counts, and none in a subagent's stream."""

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
    """Return a tool's output. The shell's is JSON, whose `command` is the model's own writing and no evidence."""
    try:
        output = at(json.loads(text), "output")
    except (ValueError, RecursionError):
        return text
    return output if isinstance(output, str) else text


READER = Reader(_texts, layout="*/*/*/{session}/session.jsonl")
