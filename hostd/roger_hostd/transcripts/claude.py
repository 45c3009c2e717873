"""Reads Claude Code's transcripts. Hooks' raw output, its queue, and results before they were cut do not count."""

import re
from collections.abc import Iterator

from roger_hostd.transcripts.reader import Reader, Record, at, items, text_blocks

_ALWAYS_RENDERS = (2, 1, 358)  # from here on, an attachment with no rendering was not shown


def _texts(record: Record, session: str) -> Iterator[str]:
    if record.get("sessionId") != session or record.get("isSidechain"):  # a subagent has its parent's ID
        return
    if record.get("type") == "attachment" and "rendered" not in record and _is_older(record.get("version")):
        yield from _unrendered(record.get("attachment"))
    elif record.get("type") == "attachment":
        for rendering in items(record.get("rendered")):
            yield from text_blocks(at(rendering, "content"), "text")
    elif record.get("type") == "user" and not record.get("isCompactSummary"):  # a summary is the model's prose
        content = at(record, "message", "content")
        yield from text_blocks(content, "text")
        for block in items(content):
            if at(block, "type") == "tool_result":
                yield from text_blocks(block.get("content"), "text")


def _is_older(version: object) -> bool:
    found = isinstance(version, str) and re.match(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", version)
    return bool(found and tuple(map(int, found.groups())) < _ALWAYS_RENDERS)


def _unrendered(attachment: object) -> Iterator[str]:
    """Yield a hook's context, or a wake that came during a turn, from a release that does not log its rendering."""
    if at(attachment, "type") == "hook_additional_context":
        yield from (text for text in items(at(attachment, "content")) if isinstance(text, str))
    elif at(attachment, "type") == "queued_command":
        yield from text_blocks(at(attachment, "prompt"), "text")


READER = Reader(_texts, layout="*/{session}.jsonl")
