"""Reads GitHub Copilot CLI's transcripts. Only the first record names the session, and subagents write there too."""

from collections.abc import Iterator

from roger_hostd.transcripts.reader import Reader, Record, at

_RECEIVED = (
    ("user.message", ("transformedContent",)),  # a prompt that a hook has answered has only `content`
    ("tool.execution_complete", ("result", "content")),  # `detailedContent` is for the screen
    ("tool.execution_complete", ("error", "message")),
)


def _texts(record: Record, _session: str) -> Iterator[str]:
    if record.get("agentId") or at(record, "data", "isUserRequested"):
        return
    for kind, path in _RECEIVED:
        if record.get("type") == kind and isinstance(text := at(record, "data", *path), str):
            yield text


READER = Reader(
    _texts,
    layout="{session}/events.jsonl",
    owner=lambda first: first.get("type") == "session.start" and at(first, "data", "sessionId"),
)
