"""Qwen Code's events, budgets and settings."""

from roger_wilco.hooks.declaration import Declaration, Hook

_NO_WAKES = "Its settings keep other programs' messages from starting a turn, so mail waits for the next prompt."


class Declared(Declaration):
    name, title = "qwen", "Qwen Code"
    oldest = "0.24.4"  # the one that is tested

    hooks = (
        Hook("SessionStart", "start"),
        Hook("UserPromptSubmit", "prompt"),
        Hook("PreToolUse", "before_tool"),
        Hook("PostToolBatch", "after_tool"),
        Hook("Notification", "notify", "permission_prompt|idle_prompt"),
        Hook("Stop", "stop"),
        Hook("SessionEnd", "end"),
    )
    edit_tools = ("edit", "write_file", "notebook_edit")
    path_fields = ("file_path", "notebook_path")
    saves_start_context = False
    quotes_errors = True

    prompt_bytes = 90_000  # the largest body at once
    after_tool_bytes = result_bytes = 24_000  # it cuts a tool's result from 25,000 characters on
    call_seconds = 300  # then it gives up on a call that has been silent

    server_options = {"alwaysLoadTools": True}  # otherwise, the model has to search for them first
    has_permission_rules = True
    off_switches = (
        ("disableAllHooks", True, "Its settings turn hooks off."),
        ("agents.crossSessionInbound", "hold", _NO_WAKES),
        ("agents.crossSessionInbound", "refuse", _NO_WAKES),
    )
    reads_comments = True
