"""Claude Code's hook events, and what each means for the session."""

from __future__ import annotations

import json
import sys
import time

from roger_wilco import environment, subagents
from roger_wilco.hooks import harness, turns, waiter
from roger_wilco.hooks.visit import Visit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

TOOL_PREFIX = "mcp__roger__"
REWAKE = 2  # the exit status with which an asyncRewake hook wakes the session

_CONTEXT_BYTES = 9_800  # from 10,000 characters on, the model gets a preview
_REWAKE_BYTES = 90_000  # the largest body, in one wake
_SLATE_SECONDS = 10


def answer(visit: Visit) -> Json | None:
    event, name = visit.event, visit.event["hook_event_name"]
    if name == "PreToolUse":
        return harness.denial(event, _objection(visit))
    if name == "Notification" and event.get("notification_type") != "idle_prompt":
        visit.wait_for_user()
    elif visit.is_subagent:
        visit.subagent_moved()
    elif name == "SessionStart":
        return _start(visit)
    elif name == "UserPromptSubmit":
        visit.greet(activity="working", **_launch(visit))
        return harness.context(event, visit.mail("any", _CONTEXT_BYTES))
    elif name == "PostToolBatch":
        visit.greet(activity="working")
        return harness.context(event, visit.mail("busy", _CONTEXT_BYTES))
    elif name in ("Stop", "StopFailure", "Notification"):
        visit.greet(activity="idle")
    elif name == "SessionEnd":
        visit.close(leave=event.get("reason") != "clear")  # a cleared session lives on in its heir
    return None


def wait(visit: Visit) -> int:
    """Runs in the background, beside `answer`. Claude Code shows the model its standard error."""
    if visit.is_subagent or _is_one_shot(harness.command_line(visit.slate.pid)):
        return 0
    if visit.event["hook_event_name"] == "UserPromptSubmit" and not turns.ends_unannounced(visit, _status):
        return 0
    if visit.slate.lock() is None:
        return 0
    deadline = time.monotonic() + _SLATE_SECONDS
    while not visit.slate.read() and time.monotonic() < deadline:  # the other hook of this event is writing it
        time.sleep(0.02)
    if not (text := waiter.await_mail(visit.slate, budget=_REWAKE_BYTES)):
        return 0
    sys.stderr.buffer.write(text.encode())
    return REWAKE


def _status(visit: Visit) -> str | None:
    try:
        sessions = json.loads(harness.run("claude", visit.slate.pid, "agents", "--json") or "[]")
    except ValueError:
        return None
    return next((session.get("status") for session in sessions if session.get("pid") == visit.slate.pid), None)


def _start(visit: Visit) -> Json | None:
    source = visit.event.get("source")
    visit.slate.sweep()
    visit.greet(
        activity=None if source == "compact" else "idle",  # a compaction may come in the middle of a turn
        cleared=source == "clear" or None,
        remind=source in ("resume", "compact") or None,
        **_launch(visit),
    )
    # Context wakes nobody, so at any other start the mail is left to the waiter.
    is_working = visit.known["hello"].get("activity") == "working"
    return harness.context(visit.event, visit.mail("busy", _CONTEXT_BYTES)) if is_working else None


def _objection(visit: Visit) -> str | None:
    tool, arguments = visit.event["tool_name"], visit.event.get("tool_input") or {}
    if not visit.is_subagent:
        visit.greet(activity="working")  # the MCP server acts for whichever session this process named last
    if tool.startswith(TOOL_PREFIX):
        return subagents.refusal(tool.removeprefix(TOOL_PREFIX), arguments) if visit.is_subagent else None
    return visit.objection([arguments[key] for key in ("file_path", "notebook_path") if arguments.get(key)])


def _launch(visit: Visit) -> Json:
    argv, launch = harness.command_line(visit.slate.pid), environment.launch()
    # A one-shot run that continues a session must not end it.
    continues = _has(argv, "--resume", "-r", "--continue", "-c") and "--fork-session" not in argv
    return {
        "alias": launch["alias"],
        "workspace": launch["workspace"],
        "ephemeral": _is_one_shot(argv) and not continues,
    }


def _is_one_shot(argv: list[str]) -> bool:
    """A program that streams prompts to a headless Claude Code keeps it open, as a terminal does."""
    streams = "--input-format=stream-json" in "=".join(argv)
    return _has(argv, "--print", "-p") and not streams


def _has(argv: list[str], *options: str) -> bool:
    return any(argument.partition("=")[0] in options for argument in argv)
