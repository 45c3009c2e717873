"""What Codex's settings need, for `roger install` to merge in."""

import shlex
from typing import Any

from roger_contract import limits

_SECONDS = 10  # a backstop: a hook gives up on the daemon much sooner
_BRIEF_SECONDS = 3  # the most that Codex allows when the user is leaving or interrupting


def hooks(roger: list[str], config: str | None) -> dict[str, Any]:
    """The value of "hooks" in hooks.json."""
    # With exec, no shell stands between the harness and the hook, which knows the harness as its parent.
    command = "exec " + shlex.join([*roger, "hook", "codex", *_pinned(config)])
    hook = {"type": "command", "command": command, "timeout": _SECONDS}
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
    """The table `mcp_servers.roger` in config.toml."""
    return {
        "command": roger[0],
        "args": [*roger[1:], "mcp", "--harness", "codex", *_pinned(config)],
        # Hooks get Codex's whole environment and a server only these, yet both must find the same daemon.
        "env_vars": ["CODEX_HOME", "ROGER_WILCO_CONFIG", "ROGER_WILCO_STATE_DIR"],
        "tool_timeout_sec": limits.LONGEST_WAIT,  # by default, Codex would cut a wait short
    }


def _pinned(config: str | None) -> list[str]:
    return ["--config", config] if config else []
