"""Gemini CLI's events, budgets and settings."""

from __future__ import annotations

from roger_wilco.gemini import edited_paths
from roger_wilco.hooks.declaration import BACKSTOP_SECONDS, SERVER, Declaration, Hook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

DELEGATE = "invoke_agent"
_EDIT_TOOLS = ("write_file", "replace")
PREFIX = f"mcp_{SERVER}_"


class Declared(Declaration):
    name, title = "gemini", "Gemini CLI"
    oldest = "0.72.0"  # the one that is tested

    hooks = (
        Hook("SessionStart", "start"),
        Hook("BeforeAgent", "prompt"),
        Hook("BeforeTool", "before_tool", f"^({'|'.join((*_EDIT_TOOLS, DELEGATE))}|{PREFIX}.*)$"),
        Hook("AfterTool", "after_tool"),
        Hook("Notification", "ask"),
        Hook("AfterAgent", "stop"),
        Hook("SessionEnd", "end"),
    )
    edit_tools = _EDIT_TOOLS
    tool_prefix = PREFIX
    prompt_mark = "*"  # in YOLO mode

    nests_denial = False
    saves_start_context = False  # it does, but with no turn to show that the model got it
    quotes_errors = True

    prompt_bytes = 90_000  # the largest body at once
    after_tool_bytes = result_bytes = 38_000  # it cuts a result, with its context, above 40,000 characters
    call_seconds = 600

    # In milliseconds. Without a name, it shows the whole command while a hook runs.
    hook_options = {"name": SERVER, "timeout": BACKSTOP_SECONDS * 1000}
    approval = ("trust", True)
    off_switches = (("hooksConfig.enabled", False, "Its settings turn hooks off."),)
    reads_comments = True
    refuses_bom = ("settings.json",)
    next_step = "New sessions join by themselves, in a folder that it trusts. Mail wakes those that run in tmux."

    def edited(self, event: Json) -> list[str]:
        searches = bool((event.get("tool_input") or {}).get("old_string"))  # only for a file that has to exist
        cwd, paths = event.get("cwd") or "", super().edited(event)
        return [each for path in paths for each in edited_paths.candidates(path, cwd, searches=searches)]
