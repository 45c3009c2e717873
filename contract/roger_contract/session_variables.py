"""The variable in which each built-in harness gives its session's ID to the commands that it runs."""

BY_HARNESS = {
    "muse": "MUSE_SESSION_ID",
    "pi": "PI_SESSION_ID",
    "claude": "CLAUDE_CODE_SESSION_ID",
    "codex": "CODEX_THREAD_ID",
    "opencode": "OPENCODE_SESSION_ID",  # which our plugin sets
    "qwen": "QWEN_CODE_SESSION_ID",
    "copilot": "COPILOT_AGENT_SESSION_ID",
}
MARKERS = {"gemini": "GEMINI_CLI"}  # these name no session, so the daemon finds it among the command's ancestors
BUILT_IN = frozenset(BY_HARNESS | MARKERS)
