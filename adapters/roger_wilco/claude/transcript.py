"""Finds out from the transcript what fires no hook: that a conversation was taken back, or is not being saved."""

from __future__ import annotations

import json

from roger_wilco.hooks import turns
from roger_wilco.hooks.call import HookCall
from roger_wilco.hooks.transcripts import read_from

_FLUSH_SECONDS = 3  # Claude Code writes a tenth of a second late
_ANSWER = b'"type":"assistant"'  # text that merely quotes this has its quotes escaped


def is_answered(call: HookCall, start: int) -> bool:
    """Return whether the model has spoken since this offset. Esc before that takes a prompt back, with its mail."""
    return _ANSWER in read_from(call.event["transcript_path"], start)


def follow_prompt(call: HookCall, start: int, *, is_briefed: bool) -> None:
    """Wait for the prompt's record, which is written after its hook, and tell the daemon what that shows."""
    mark, state = f'"promptId":"{call.event.get("prompt_id")}"'.encode(), call.state

    def is_missing(_known: object) -> bool:
        written = read_from(call.event["transcript_path"], start)
        return mark not in written and _ANSWER not in written

    while state.holds_for(_FLUSH_SECONDS, lambda known: is_missing(known) and turns.is_in_turn(known)):
        pass
    if state.holds_for(_FLUSH_SECONDS, is_missing) and call.transcript_size() == start:
        call.remember(unwrittenAt=start)
        call.tell(transcript=None, noTranscript=True)
    elif not is_briefed and (since := _rewound_to(call, mark, start)) is not None:
        call.tell(rewound=True, takenBackSince=since)


def _rewound_to(call: HookCall, mark: bytes, start: int) -> float | None:
    """Return the time of the first record that a rewind has removed: an earlier one with the prompt's parent."""
    import mmap
    from datetime import datetime

    with open(call.event["transcript_path"], "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        if (found := data.find(mark, start)) < 0:
            return None
        data.seek(line_start := data.rfind(b"\n", 0, found) + 1)
        parent = json.dumps(json.loads(data.readline()).get("parentUuid")).encode()
        parent_at = max(data.rfind(b'"uuid":' + parent, 0, line_start), 0)
        if (removed_at := data.find(b'{"parentUuid":' + parent, parent_at, line_start)) < 0:
            return None
        data.seek(removed_at)
        stamp = json.loads(data.readline()).get("timestamp")
        return datetime.fromisoformat(stamp).timestamp() if stamp else 0
