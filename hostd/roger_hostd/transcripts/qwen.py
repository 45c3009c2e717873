"""Reads Qwen Code's transcripts. Only `message` reaches the model: a record's other fields are for the screen."""

import re
from collections.abc import Iterator

from roger_contract.envelope import Escaped
from roger_hostd.transcripts.reader import Reader, Record, at, items

_HOOK_CONTEXT = "<qwen:user-prompt-submit-context>\n"
_AFTER_COMMAND = re.compile(r"\nDirectory: .*\nOutput: ")


def _texts(record: Record, session: str) -> Iterator[str]:
    # A fork copies its parent's records under its own ID, and a subagent has its parent's.
    is_own = record.get("sessionId") == session and not (record.get("forkedFrom") or record.get("isSidechain"))
    if not is_own or record.get("type") not in ("user", "tool_result"):
        return
    for part in items(at(record, "message", "parts")):
        if isinstance(text := at(part, "text"), str):
            yield Escaped(text) if text.startswith(_HOOK_CONTEXT) else text
        for key in ("output", "error"):
            if isinstance(result := at(part, "functionResponse", "response", key), str):
                yield from _result(result, is_shell=at(part, "functionResponse", "name") == "run_shell_command")


def _result(text: str, *, is_shell: bool) -> Iterator[str]:
    """Yield a tool's result, to which a hook's context may have been added, escaped."""
    if is_shell:  # it starts with the command, which is the model's own writing
        text = _AFTER_COMMAND.split(text)[-1]
    yield text
    if "&gt;" in text:
        yield Escaped(text)


READER = Reader(_texts, layout="chats/{session}.jsonl")
