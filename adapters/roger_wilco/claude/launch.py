"""What Claude Code tells its hooks about its process, and about how it was started."""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json


def process(event: Json) -> int | None:
    """Return Claude Code's process, or None if the event is from another program that runs its hooks, as Cursor does.

    Such a program may have inherited the variables, but not with the ID of its own session.
    """
    if "cursor_version" in event or os.environ.get("CLAUDE_CODE_SESSION_ID") != event["session_id"]:
        return None
    return int(os.environ["CLAUDE_PID"])


def is_interactive() -> bool:
    return os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli"


def is_printing() -> bool:
    """Return whether it is in print mode, by an option or because of a pipe. That may still be fed many prompts."""
    return os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli"


def is_in_background() -> bool:
    return "CLAUDE_JOB_DIR" in os.environ


def skips_transcript() -> bool:
    return os.environ.get("CLAUDE_CODE_SKIP_PROMPT_HISTORY", "").lower() in ("1", "true", "yes", "on")


def moved_from(session: str) -> str | None:
    """Return the session that was moved to the background to make this one."""
    try:
        with open(os.path.join(os.environ["CLAUDE_JOB_DIR"], "state.json"), "rb") as file:
            job = json.load(file)
    except (KeyError, OSError, ValueError):
        return None
    former: str | None = job.get("movedFromSessionId")
    return former if job.get("sessionId") == session else None  # or it is a fork that the job has started
