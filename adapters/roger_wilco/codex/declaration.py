"""Codex's events, budgets and settings."""

from __future__ import annotations

from roger_wilco.hooks import patches
from roger_wilco.hooks.declaration import SERVER, Declaration, Hook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_BRIEF_SECONDS = 3  # the most that Codex allows when the user is leaving or interrupting


class Declared(Declaration):
    name, title = "codex", "Codex"
    oldest = "0.150.0"  # for the Interrupt hook

    # A context limit of 0 is none: the hook keeps to a budget of its own.
    hooks = (
        Hook("SessionStart", "start", additionalContextLimit=0),
        Hook("UserPromptSubmit", "prompt", additionalContextLimit=0),
        Hook("PreToolUse", "before_tool"),
        Hook("PermissionRequest", "ask"),
        Hook("PostToolUse", "after_tool", additionalContextLimit=0),
        Hook("Stop", "stop"),
        Hook("Interrupt", "stop", timeout=_BRIEF_SECONDS),
        Hook("SessionEnd", "end", timeout=_BRIEF_SECONDS),
    )
    edit_tools = ("apply_patch",)
    tool_prefix = None

    prompt_bytes = after_tool_bytes = 90_000  # the largest body at once
    result_bytes = 11_000
    call_seconds = 30  # in code mode, the model is then told that the call is still running, and may end its turn

    hooks_file = "hooks.json"
    trusts_by_position = True
    servers_file, servers_key = "config.toml", "mcp_servers"
    # Hooks get Codex's whole environment and a server only these, yet both must find the same daemon.
    server_options = {"env_vars": ["CODEX_HOME", "ROGER_WILCO_CONFIG", "ROGER_WILCO_STATE_DIR"]}
    approval = ("default_tools_approval_mode", "approve")
    off_switches = (
        ("features.hooks", False, "Its config turns hooks off."),
        (f"mcp_servers.{SERVER}.enabled", False, "Its config turns our MCP server off."),
    )
    switches_file = "config.toml"
    refuses_bom = ("hooks.json",)
    next_step = "Restart any sessions that are running."

    def edited(self, event: Json) -> list[str]:
        return patches.files(event["tool_input"]["command"])
