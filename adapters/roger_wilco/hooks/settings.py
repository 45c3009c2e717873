"""Turns a harness's declaration into what `roger install` merges into its settings."""

import shlex
from typing import Any

from roger_wilco.hooks.declaration import Declaration, Hook


def hooks(declared: Declaration, roger: list[str], config: str | None) -> dict[str, Any]:
    """Return the value of "hooks"."""
    command = declared.hook_command.format(shlex.join([*roger, "hook", declared.name, *_pinned(config)]))
    events: dict[str, Any] = {}
    for hook in declared.hooks:
        entry = {"type": "command", "command": command, **declared.hook_options, **hook.options}
        chosen = {"matcher": matcher} if (matcher := _matcher(declared, hook)) else {}
        events.setdefault(hook.event, []).append(chosen | ({"hooks": [entry]} if declared.groups_hooks else entry))
    return events


def mcp_server(declared: Declaration, roger: list[str], config: str | None) -> dict[str, Any]:
    """Return our entry among the MCP servers."""
    arguments = [*roger[1:], "mcp", "--harness", declared.name, *_pinned(config)]
    return {"command": roger[0], "args": arguments, **declared.server_options}


def _matcher(declared: Declaration, hook: Hook) -> str | None:
    if hook.meaning == "before_tool" and hook.matcher is None:
        tools = [*declared.edit_tools, *([f"{declared.tool_prefix}.*"] if declared.tool_prefix else [])]
        return f"^({'|'.join(tools)})$" if tools[1:] else f"^{tools[0]}$"
    return hook.matcher() if callable(hook.matcher) else hook.matcher


def _pinned(config: str | None) -> list[str]:
    return ["--config", config] if config else []
