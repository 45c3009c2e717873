"""Finds out from a thread's transcript what fires no hook: that a turn has failed, or the thread was rewound."""

from __future__ import annotations

import os

from roger_wilco.harnesses import KNOWN

_TAIL_BYTES = 1 << 16


def is_turn_over(path: str) -> bool:
    with open(path, "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
        tail = file.read()
    # Text that merely quotes these has its quotes escaped.
    return tail.rfind(b'"type":"task_complete"') > tail.rfind(b'"type":"task_started"')


def successor(path: str, thread: str) -> str | None:
    """Return the file that a rewind has moved the thread to. Its suffix is an ID that grows with time."""
    import glob

    folder = glob.escape(KNOWN["codex"].transcripts() or "")
    found = glob.glob(os.path.join(folder, "*", "*", "*", f"rollout-*-{glob.escape(thread)}_*.jsonl"))
    newest = max([path, *found], key=lambda name: name.rpartition(thread)[2])
    return None if newest == path else newest
