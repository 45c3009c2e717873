"""Reads Codex's transcripts. Only `response_item` records reach the model, and only the first names the session."""

import json
from collections.abc import Iterator

from roger_hostd.transcripts.reader import Reader, Record, at, text_blocks

_BYTES_PER_TOKEN = 4


def _texts(record: Record, _session: str) -> Iterator[str]:
    item = record.get("payload") if record.get("type") == "response_item" else None
    if at(item, "type") == "message" and at(item, "role") in ("user", "developer"):
        yield from text_blocks(at(item, "content"), "input_text")
    elif at(item, "type") in ("function_call_output", "custom_tool_call_output"):
        outputs = list(text_blocks(at(item, "output"), "input_text"))
        # Output over this limit is whole in the record, and cut for the model.
        limit = at(record, "metadata", "fallback_token_limit_override")
        if (
            isinstance(limit, int)
            and sum(len(text.encode(errors="replace")) for text in outputs) > limit * _BYTES_PER_TOKEN
        ):
            return
        for text in outputs:
            yield text
            yield from _printed_result(text)


def _printed_result(text: str) -> Iterator[str]:
    """Yield the texts of a tool's result that the model's program has printed as JSON, as it may in code mode."""
    try:
        result = json.loads(text)
    except (ValueError, RecursionError):
        return
    yield from text_blocks(at(result, "content"), "text")
    yield from text_blocks(at(result, "output"))


READER = Reader(
    _texts,
    layout="*/*/*/rollout-*-{session}*.jsonl",  # a rewind starts another file, whose name has a suffix
    owner=lambda first: first.get("type") == "session_meta" and at(first, "payload", "id"),
)
