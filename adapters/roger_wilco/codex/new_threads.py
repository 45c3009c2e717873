"""Notices that a terminal has turned to a new thread, as by `/clear`, which fires no hook until its first prompt."""

from __future__ import annotations

import os

from roger_wilco.codex import launch
from roger_wilco.harnesses import KNOWN

_LOCKS = "thread-writer-locks"  # Codex keeps a file open here for each thread that it has loaded
_SHOWN = "tui-thread-reference-capabilities"  # and has one here for each that a terminal has started


def opened_at(pid: int) -> float:
    """Return when this Codex last showed a new thread that has had no prompt, or 0.

    That is 0 for the shared server too, where nothing tells which terminal the thread is in.
    """
    import glob

    import psutil

    home, times = KNOWN["codex"].home(), [0.0]
    try:
        for file in psutil.Process(pid).open_files() if launch.has_terminal(pid) else ():
            folder, name = os.path.split(file.path)
            thread = name.removesuffix(".lock")
            if os.path.basename(folder) == _LOCKS and os.path.exists(shown := os.path.join(home, _SHOWN, thread)):
                rollouts = os.path.join("*", "*", "*", f"rollout-*-{glob.escape(thread)}*.jsonl")
                if not glob.glob(rollouts, root_dir=KNOWN["codex"].transcripts()):
                    times.append(os.path.getmtime(shown))
    except (psutil.Error, OSError):
        return 0
    return max(times)
