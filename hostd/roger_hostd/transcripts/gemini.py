"""Reads Gemini CLI's transcripts. It saves a prompt before it sends it, and takes it back if no answer comes."""

import re
from collections.abc import Iterator

from roger_contract.envelope import Escaped
from roger_hostd.transcripts.reader import Reader, Record, at, items

_OPEN, _CLOSE = "<hook_context>", "</hook_context>"
_SHELL_LABEL = re.compile(r"\A<untrusted_context>\nOutput: ")


def _texts(record: Record, _session: str) -> Iterator[str]:
    for part in items(record.get("content")) if record.get("type") == "user" else ():
        for text in (at(part, "text"), at(part, "functionResponse", "response", "output")):
            if isinstance(text, str):
                yield from _split(text)


def _split(text: str) -> Iterator[str]:
    """Yield a text, and apart from it the context that a hook has added at its end."""
    own, tag, context = text.rpartition(_OPEN)
    if tag and context.endswith(_CLOSE):
        yield Escaped(context.removesuffix(_CLOSE))
        text = own
    yield _SHELL_LABEL.sub("", text)


def _verdict(record: Record) -> bool | None:
    if "$rewindTo" in record or at(record, "$patch", "removeIds"):
        return False
    # An answer that it makes up itself names no model. A real one is written again, with its calls, as they finish.
    is_answer = record.get("type") == "gemini" and bool(record.get("model")) and "toolCalls" not in record
    return is_answer or None


READER = Reader(
    _texts,
    owner=lambda first: first.get("kind") != "subagent" and first.get("sessionId"),
    # Each start deletes the files of the folder's sessions that have had no prompt. Those go on with no header.
    file_name="session-*-{session:.8}.jsonl",
    verdict=_verdict,
)
