"""GitHub Copilot CLI's events, budgets and settings."""

from __future__ import annotations

from roger_wilco.hooks import patches
from roger_wilco.hooks.declaration import BACKSTOP_SECONDS, SERVER, Declaration, Hook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_CALL_SECONDS = 300


class Declared(Declaration):
    name, title = "copilot", "GitHub Copilot CLI"
    oldest = "1.0.102"  # the one that is tested

    # With events spelt this way, it gives its tools Claude Code's names.
    hooks = (
        Hook("SessionStart", "start"),
        Hook("UserPromptSubmit", "prompt"),
        Hook("PreToolUse", "before_tool", f"^(Edit|Write|Read|{SERVER}-roger_.*)$"),
        Hook("PostToolUse", "after_tool"),
        Hook("Notification", "ask", "permission_prompt|elicitation_dialog"),
        Hook("Stop", "stop"),
        Hook("SessionEnd", "end"),
    )
    edit_tools = ("Edit", "Write")
    path_fields = ("path",)
    tool_prefix: str = f"{SERVER}-"

    nests_context = False
    saves_start_context = False

    prompt_bytes = 90_000  # the largest body at once
    after_tool_bytes = 9_800  # it cuts context near 10,240 characters, and says nothing
    result_bytes = 19_000  # from 20 KiB on, the model gets a preview
    call_seconds = _CALL_SECONDS

    hooks_file = "hooks/roger-wilco.json"
    hooks_file_header = {"version": 1}
    # It denies the tool whose hook fails, as ours would once `roger` has been moved or removed.
    hook_command = "COPILOT_PID=$PPID {} || true"
    hook_options = {"timeoutSec": BACKSTOP_SECONDS}
    groups_hooks = False
    servers_file = "mcp-config.json"
    # Tools that are deferred have to be searched for first.
    server_options = {"deferTools": "never", "timeout": 1000 * _CALL_SECONDS}
    off_switches = (("disableAllHooks", True, "Its settings turn hooks off."),)
    reads_comments = reads_trailing_commas = True

    def edited(self, event: Json) -> list[str]:
        patch = event.get("tool_input")  # some models edit with `apply_patch`, whose input is no object
        return patches.files(patch) if isinstance(patch, str) else super().edited(event)
