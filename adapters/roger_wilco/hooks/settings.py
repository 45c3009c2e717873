"""The command lines that a harness's settings are given."""

import shlex

BACKSTOP_SECONDS = 10  # a hook gives up on the daemon much sooner


def hook_command(harness: str, roger: list[str], config: str | None) -> str:
    """Return a hook's command line. With exec, no shell is left standing between the harness and the hook."""
    return "exec " + shlex.join([*roger, "hook", harness, *_pinned(config)])


def server_command(harness: str, roger: list[str], config: str | None) -> dict[str, object]:
    return {"command": roger[0], "args": [*roger[1:], "mcp", "--harness", harness, *_pinned(config)]}


def _pinned(config: str | None) -> list[str]:
    return ["--config", config] if config else []
