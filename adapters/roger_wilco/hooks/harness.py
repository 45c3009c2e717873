"""What a hook can learn of the harness that started it, and the answers that Claude Code and Codex both take."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_COMMAND_SECONDS = 60


def command_line(pid: int) -> list[str]:
    try:
        with open(f"/proc/{pid}/cmdline", "rb") as file:
            return os.fsdecode(file.read()).removesuffix("\0").split("\0")
    except FileNotFoundError:
        import psutil  # macOS

        return psutil.Process(pid).cmdline()


def run(name: str, pid: int, *arguments: str) -> bytes | None:
    """The output of one of the harness's own commands, or None if it failed."""
    import subprocess

    # The copy that is running need not be on the PATH, and an update may have removed it since.
    running = command_line(pid)[0]
    is_there = os.path.basename(running).startswith(name) and os.path.isabs(running) and os.access(running, os.X_OK)
    command = [running if is_there else name, *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_COMMAND_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout


def context(event: Json, text: str) -> Json | None:
    """Puts text before the model."""
    return _specific(event, additionalContext=text) if text else None


def denial(event: Json, reason: str | None) -> Json | None:
    """Stops a tool call. Without a reason it says nothing, so that the user's own permissions decide."""
    return _specific(event, permissionDecision="deny", permissionDecisionReason=reason) if reason else None


def _specific(event: Json, **fields: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **fields}}
