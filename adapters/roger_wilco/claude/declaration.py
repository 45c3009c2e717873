"""Claude Code's events, budgets and settings."""

from roger_wilco.claude import bell
from roger_wilco.hooks.declaration import Declaration, Hook

_WAKING = {"async": True, "asyncRewake": True}


class Declared(Declaration):
    name, title = "claude", "Claude Code"
    oldest = "2.1.214"  # for CLAUDE_PID, which tells a hook its harness

    hooks = (
        Hook("SessionStart", "start"),
        Hook("UserPromptSubmit", "prompt"),
        Hook("PreToolUse", "before_tool"),
        Hook("PostToolBatch", "after_tool"),
        Hook("Notification", "notify", "permission_prompt|elicitation_dialog|idle_prompt"),
        Hook("Stop", "stop"),
        Hook("StopFailure", "stop"),
        Hook("CwdChanged", "other"),
        # A matcher names a file to watch, but a whole path matches no change. So the second hook does the work.
        Hook("FileChanged", "other", bell.shared, **_WAKING),
        Hook("FileChanged", "other", None, **_WAKING),
        Hook("SessionEnd", "end"),
    )
    edit_tools = ("Edit", "Write", "MultiEdit", "NotebookEdit")
    path_fields = ("file_path", "notebook_path")

    prompt_bytes = after_tool_bytes = 9_800  # from 10,000 characters on, the model gets a preview
    result_bytes = 24_000  # its limit is 25,000 tokens, and a token is at least a byte
    call_seconds = 120  # then it moves a call to the background

    servers_file = ".claude.json"
    # Without alwaysLoad, a session whose first turn is a wake is not told that the tools exist.
    server_options = {"type": "stdio", "alwaysLoad": True}
    has_permission_rules = True
    off_switches = (("disableAllHooks", True, "Its settings turn hooks off."),)
    reads_utf16 = ("settings.json",)
