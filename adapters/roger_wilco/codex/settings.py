"""What Codex's settings need, for `roger install` to merge in."""

import shlex
from typing import Any

_SECONDS = 10  # a backstop: a hook gives up on the daemon much sooner


def hooks(roger: list[str], config: str | None) -> dict[str, Any]:
    """The value of "hooks" in hooks.json."""
    # With exec, no shell stands between the harness and the hook, which knows the harness as its parent.
    command = "exec " + shlex.join([*roger, "hook", "codex", *_pinned(config)])
    hook = {"type": "command", "command": command, "timeout": _SECONDS}
    return {
        "SessionStart": [{"hooks": [hook]}],
        "UserPromptSubmit": [{"hooks": [hook]}],
        "PreToolUse": [{"matcher": "apply_patch", "hooks": [hook]}],
        "PostToolUse": [{"hooks": [hook]}],
        "Stop": [{"hooks": [hook]}],
    }


def mcp_server(roger: list[str], config: str | None) -> dict[str, Any]:
    """The table `mcp_servers.roger` in config.toml."""
    return {"command": roger[0], "args": [*roger[1:], "mcp", "--harness", "codex", *_pinned(config)]}


def _pinned(config: str | None) -> list[str]:
    return ["--config", config] if config else []
