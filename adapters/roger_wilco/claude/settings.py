"""What Claude Code's settings need, for `roger install` to merge in."""

import shlex
from typing import Any

from roger_wilco.claude.events import TOOL_PREFIX

_SECONDS = 10  # a backstop: a hook gives up on the daemon much sooner
_WAITER_SECONDS = 24 * 24 * 3600  # about the longest that a JavaScript timer can run


def hooks(roger: list[str], config: str | None) -> dict[str, Any]:
    """The value of "hooks" in settings.json."""
    # With exec, no shell stands between the harness and the hook, which knows the harness as its parent.
    command = "exec " + shlex.join([*roger, "hook", "claude", *_pinned(config)])
    hook = {"type": "command", "command": command, "timeout": _SECONDS}
    waiter = {"type": "command", "command": f"{command} --wait", "timeout": _WAITER_SECONDS, "asyncRewake": True}
    return {
        "SessionStart": [{"hooks": [hook, waiter]}],
        "UserPromptSubmit": [{"hooks": [hook, waiter]}],
        "PreToolUse": [{"matcher": f"^(Edit|Write|MultiEdit|NotebookEdit|{TOOL_PREFIX}.*)$", "hooks": [hook]}],
        "PostToolBatch": [{"hooks": [hook]}],
        "Notification": [
            {"matcher": "permission_prompt|elicitation_dialog", "hooks": [hook]},
            {"matcher": "idle_prompt", "hooks": [hook, waiter]},
        ],
        "Stop": [{"hooks": [hook, waiter]}],
        "StopFailure": [{"hooks": [hook, waiter]}],
        "SessionEnd": [{"hooks": [hook]}],
    }


def mcp_server(roger: list[str], config: str | None) -> dict[str, Any]:
    """The entry `roger` in "mcpServers"."""
    return {
        "type": "stdio",
        "command": roger[0],
        "args": [*roger[1:], "mcp", "--harness", "claude", *_pinned(config)],
        "alwaysLoad": True,  # otherwise, a session whose first turn is a wake is not told that the tools exist
    }


def _pinned(config: str | None) -> list[str]:
    return ["--config", config] if config else []
