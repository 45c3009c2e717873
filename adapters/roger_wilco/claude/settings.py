"""What Claude Code's settings need, for `roger install` to merge in."""

import shlex
from typing import Any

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
        "UserPromptSubmit": [{"hooks": [hook]}],
        "PreToolUse": [{"matcher": "Edit|Write|MultiEdit|NotebookEdit|mcp__roger__.*", "hooks": [hook]}],
        "PermissionRequest": [{"hooks": [hook]}],
        "PostToolUse": [{"hooks": [hook]}],
        "Stop": [{"hooks": [hook, waiter]}],
        "SessionEnd": [{"hooks": [hook]}],
    }


def mcp_server(roger: list[str], config: str | None) -> dict[str, Any]:
    """The entry `roger` in "mcpServers"."""
    return {"type": "stdio", "command": roger[0], "args": [*roger[1:], "mcp", "--harness", "claude", *_pinned(config)]}


def _pinned(config: str | None) -> list[str]:
    return ["--config", config] if config else []
