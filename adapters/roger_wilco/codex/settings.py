"""What Codex's settings need, for `roger install` to merge in."""

from typing import Any

from roger_wilco.hooks.settings import BACKSTOP_SECONDS, hook_command, server_command

_BRIEF_SECONDS = 3  # the most that Codex allows when the user is leaving or interrupting


def hooks(roger: list[str], config: str | None) -> dict[str, Any]:
    """Return the value of "hooks" in hooks.json."""
    command = hook_command("codex", roger, config)
    hook = {"type": "command", "command": command, "timeout": BACKSTOP_SECONDS}
    bringing = hook | {"additionalContextLimit": 0}  # no limit: the hook keeps to a budget of its own
    brief = hook | {"timeout": _BRIEF_SECONDS}
    return {
        "SessionStart": [{"hooks": [bringing]}],
        "UserPromptSubmit": [{"hooks": [bringing]}],
        "PreToolUse": [{"matcher": "^apply_patch$", "hooks": [hook]}],
        "PermissionRequest": [{"hooks": [hook]}],
        "PostToolUse": [{"hooks": [bringing]}],
        "Stop": [{"hooks": [hook]}],
        "Interrupt": [{"hooks": [brief]}],
        "SessionEnd": [{"hooks": [brief]}],
    }


def mcp_server(roger: list[str], config: str | None) -> dict[str, Any]:
    """Return the table `mcp_servers.roger` in config.toml."""
    return {
        **server_command("codex", roger, config),
        # Hooks get Codex's whole environment and a server only these, yet both must find the same daemon.
        "env_vars": ["CODEX_HOME", "ROGER_WILCO_CONFIG", "ROGER_WILCO_STATE_DIR"],
    }
