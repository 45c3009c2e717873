"""What Claude Code's settings need, for `roger install` to merge in."""

from typing import Any

from roger_contract.config import ATTACHMENTS_FOLDER
from roger_wilco.claude import bell
from roger_wilco.claude.events import TOOL_PREFIX
from roger_wilco.hooks.settings import BACKSTOP_SECONDS, hook_command, server_command

# Claude Code asks before it reads outside its project. This is for our own folder alone, in any state folder.
READ_ATTACHMENTS = f"Read(//**/{ATTACHMENTS_FOLDER}/*)"


def hooks(roger: list[str], config: str | None) -> dict[str, Any]:
    """Return the value of "hooks" in settings.json."""
    hook = {"type": "command", "command": hook_command("claude", roger, config), "timeout": BACKSTOP_SECONDS}
    waking = hook | {"async": True, "asyncRewake": True}
    return {
        "SessionStart": [{"hooks": [hook]}],
        "UserPromptSubmit": [{"hooks": [hook]}],
        "PreToolUse": [{"matcher": f"^(Edit|Write|MultiEdit|NotebookEdit|{TOOL_PREFIX}.*)$", "hooks": [hook]}],
        "PostToolBatch": [{"hooks": [hook]}],
        "Notification": [{"matcher": "permission_prompt|elicitation_dialog|idle_prompt", "hooks": [hook]}],
        "Stop": [{"hooks": [hook]}],
        "StopFailure": [{"hooks": [hook]}],
        "CwdChanged": [{"hooks": [hook]}],
        # A matcher names a file to watch, but a whole path matches no change. So the second group does the work.
        "FileChanged": [{"matcher": bell.shared(), "hooks": [waking]}, {"hooks": [waking]}],
        "SessionEnd": [{"hooks": [hook]}],
    }


def mcp_server(roger: list[str], config: str | None) -> dict[str, Any]:
    """Return the entry `roger` in "mcpServers"."""
    return {
        "type": "stdio",
        **server_command("claude", roger, config),
        "alwaysLoad": True,  # otherwise, a session whose first turn is a wake is not told that the tools exist
    }
