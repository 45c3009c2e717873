"""What Claude Code's settings need, for `roger install` to merge in."""

from typing import Any

from roger_wilco.claude.events import TOOL_PREFIX
from roger_wilco.hooks.settings import BACKSTOP_SECONDS, hook_command, server_command

_WAITER_SECONDS = 24 * 24 * 3600  # about the longest that a JavaScript timer can run


def hooks(roger: list[str], config: str | None) -> dict[str, Any]:
    """The value of "hooks" in settings.json."""
    command = hook_command("claude", roger, config)
    hook = {"type": "command", "command": command, "timeout": BACKSTOP_SECONDS}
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
        **server_command("claude", roger, config),
        "alwaysLoad": True,  # otherwise, a session whose first turn is a wake is not told that the tools exist
    }
