"""Describes a harness that works through hooks. Its hooks, its MCP server, `install` and `doctor` all read this.

The defaults are Claude Code's conventions, which most harnesses have copied.
"""

from __future__ import annotations

from roger_wilco import harnesses

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Literal

    from roger_wilco.channel import Json

    # Each but the last two is a method of `Lifecycle`. A notification is `rest` or `ask`, by its type.
    Meaning = Literal["start", "prompt", "before_tool", "after_tool", "ask", "stop", "rest", "end", "notify", "other"]

SERVER = "roger"
BACKSTOP_SECONDS = 10  # a hook gives up on the daemon much sooner


class Hook:
    """One entry in the harness's settings: an event, what it means, and options beside the usual ones."""

    def __init__(
        self, event: str, meaning: Meaning, matcher: str | Callable[[], str] | None = None, **options: object
    ) -> None:
        self.event, self.meaning, self.matcher, self.options = event, meaning, matcher, options


class Declaration:
    name: str
    title: str
    oldest: str
    """The first version that has all that we install and call."""

    # Events, and their fields.
    hooks: tuple[Hook, ...]
    subagent_field = "agent_id"
    edit_tools: tuple[str, ...]
    path_fields: tuple[str, ...] = ("file_path",)
    """Where the input of an edit tool names its file."""
    tool_prefix: str | None = f"mcp__{SERVER}__"
    """How hooks name our tools. None if the MCP server itself can tell a call's session, and a subagent."""
    print_options: tuple[str, ...] = ("-p", "--prompt")
    """The options with which it answers one prompt and exits."""
    prompt_mark: str | None = None
    """What its empty input may show, if the doorbell would take that for a draft."""

    # Answers.
    nests_context = True
    """Whether `additionalContext` goes in `hookSpecificOutput`, and not at the top."""
    nests_denial = True
    """Whether a denial is a `permissionDecision` in `hookSpecificOutput`, and not a `decision` at the top."""
    saves_start_context = True
    """Whether the transcript gets the context that a session's start is answered with."""
    quotes_errors = False
    """Whether it puts an MCP result that is marked as an error in JSON of its own, where mail would prove nothing."""

    # Budgets.
    prompt_bytes: int
    after_tool_bytes: int
    """The most context that reaches the model uncut, with a prompt and after a tool."""
    result_bytes: int
    """The same for the result of an MCP call."""
    call_seconds: float = 60
    """After this it gives up on an MCP call, or lets the model go on without the result."""

    # Settings. Files are named from the harness's home folder.
    hooks_file = "settings.json"
    hooks_file_header: Mapping[str, object] = {}
    """What that file needs beside `hooks`."""
    hook_command = "exec {}"
    """The shell command around ours. With exec, no shell is left standing between the harness and the hook."""
    hook_options: Mapping[str, object] = {"timeout": BACKSTOP_SECONDS}
    groups_hooks = True
    """Whether an event lists groups, each with a matcher and hooks, and not the hooks themselves."""
    trusts_by_position = False
    """Whether a hook stops running when it moves within its file."""
    servers_file = "settings.json"
    servers_key = "mcpServers"
    server_options: Mapping[str, object] = {}
    approval: tuple[str, object] | None = None
    """The option of our server that lets its tools run without asking."""
    has_permission_rules = False
    """Whether `permissions.allow`, beside its hooks, allows our tools and the reading of attachments."""
    off_switches: tuple[tuple[str, object, str], ...] = ()
    """Settings that defeat an install: a dotted key, its value, and what to tell the user."""
    switches_file = "settings.json"
    reads_comments = False
    reads_trailing_commas = False
    refuses_bom: tuple[str, ...] = ()
    reads_utf16: tuple[str, ...] = ()
    next_step = "New sessions join by themselves. Restart any that are running."

    def edited(self, event: Json) -> list[str]:
        """Return the files that a tool call would change."""
        arguments = (event.get("tool_input") or {}) if event["tool_name"] in self.edit_tools else {}
        return [arguments[key] for key in self.path_fields if arguments.get(key)]

    def context(self, event: Json, text: str) -> Json | None:
        """Return the answer that puts text before the model."""
        if self.nests_context:
            return specific(event, additionalContext=text)
        return {"additionalContext": text} if text else None

    def denial(self, event: Json, reason: str | None) -> Json | None:
        """Return the answer that stops a tool call. With no reason there is none, so the user's permissions decide."""
        if self.nests_denial:
            return specific(event, permissionDecision=reason and "deny", permissionDecisionReason=reason)
        return {"decision": "deny", "reason": reason} if reason else None

    def dismissal(self, reason: str) -> Json | None:
        """Return the answer that keeps a prompt from the model."""
        return {"decision": "block", "reason": reason}


def of(harness: str) -> Declaration:
    declared: Declaration = harnesses.part(harness, "declaration").Declared()
    return declared


def specific(event: Json, **fields: object) -> Json | None:
    """Return an answer with those of the fields that are not empty, or None if all are."""
    given = {name: value for name, value in fields.items() if value}
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **given}} if given else None
