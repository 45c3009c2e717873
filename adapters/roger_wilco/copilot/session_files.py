"""Finds out from a session's folder what fires no hook: a stopped turn, a lost context, or a session just opened."""

from __future__ import annotations

import os

from roger_wilco.harnesses import KNOWN
from roger_wilco.hooks.transcripts import read_from

_TAIL_BYTES = 1 << 20
# How records begin. Text that merely quotes one has its quotes escaped.
PROMPT, COMPACTION = b'{"type":"user.message"', b'{"type":"session.compaction_complete"'
_IN_TURN = (PROMPT, b'{"type":"assistant.turn_start"')
_AT_REST = (b'{"type":"assistant.turn_end"', b'{"type":"abort"', b'{"type":"session.error"', b'{"type":"session.start"')


def path(session: str, name: str = "events.jsonl") -> str:
    return os.path.join(KNOWN["copilot"].transcripts() or "", session, name)


def is_turn_over(transcript: str, size: int) -> bool:
    for record in reversed(read_from(transcript, max(size - _TAIL_BYTES, 0)).split(b"\n")):
        if record.startswith(_IN_TURN + _AT_REST) and b'"agentId":' not in record:
            return record.startswith(_AT_REST)
    return size == 0


def blank_session(pid: int, since: float) -> str | None:
    """Return a session that this process has opened since then, and that has had no prompt."""
    for session in os.listdir(path("", "")):
        lock = path(session, f"inuse.{pid}.lock")
        if os.path.exists(lock) and os.path.getmtime(lock) > since and not os.path.exists(path(session)):
            return session
    return None
