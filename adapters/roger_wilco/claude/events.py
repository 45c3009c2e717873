"""Claude Code's hook events, and what each means for the session."""

from __future__ import annotations

import json

from roger_wilco import environment, subagents
from roger_wilco.claude import bell, launch, transcript
from roger_wilco.hooks import answers, background, turns, waiter
from roger_wilco.hooks.call import HookCall
from roger_wilco.hooks.state import HookState, is_running

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

TOOL_PREFIX = "mcp__roger__"

_CONTEXT_BYTES = 9_800  # from 10,000 characters on, the model gets a preview
_WAKE_BYTES = 90_000  # the largest body, in one wake


def answer(call: HookCall) -> Json | str | None:
    """Return the hook's answer, or a text to wake the session with."""
    event, name = call.event, call.event["hook_event_name"]
    if holder := _holder(call):
        call.known = holder.read()
        return answers.denial(event, call.objection(_edited(event))) if name == "PreToolUse" else None
    if name == "PreToolUse":
        return answers.denial(event, _objection(call))
    if name == "FileChanged":
        return _wake(call) if event["file_path"].endswith(bell.SUFFIX) else None
    if name == "CwdChanged":  # which empties the list of watched files
        return answers.specific(event, watchPaths=[bell.own(call.state)])
    if name == "Notification" and event.get("notification_type") != "idle_prompt":
        call.wait_for_user()
    elif call.is_subagent:
        call.subagent_moved()
    elif name == "SessionStart":
        return _start(call)
    elif name == "UserPromptSubmit":
        return _prompt(call)
    elif name == "PostToolBatch":
        call.remember(unansweredAt=None)
        call.greet(activity="working")
        return answers.context(event, call.mail("busy", _CONTEXT_BYTES))
    elif name in ("Stop", "StopFailure", "Notification"):
        if name != "Notification":
            call.remember(unansweredAt=None)
        call.greet(activity="idle")
        _await_mail(call)
    elif name == "SessionEnd":
        _end(call)
    return None


def _holder(call: HookCall) -> HookState | None:
    """Return the other process that has this session open, if this is a headless run on the side of it.

    Such a run branches off the conversation, so mail that it was shown would never reach the open session.
    """
    if call.known or launch.is_interactive():
        return None
    return next((s for s in call.state.others() if s.session == call.state.session and is_running(s.pid)), None)


def _start(call: HookCall) -> Json | None:
    source = call.event.get("source")
    call.state.sweep()
    if former := launch.moved_from(call.state.session) if source == "fork" else None:
        for state in call.state.others():
            if state.session == former:  # its process may live on, to show the list of background sessions
                call.close(state, leave=False)
    if source != "compact":
        call.remember(stays=launch.is_interactive(), isNew=source in ("startup", "fork"))
    if launch.skips_transcript():
        call.remember(unwrittenAt=call.transcript_size())
    call.greet(
        activity=None if source == "compact" else "idle",  # a compaction may come in the middle of a turn
        cleared=source == "clear" or None,
        succeeds=former,
        remind=source in ("resume", "compact") or None,
        **_launch(),
    )
    # Context wakes nobody, so the mail of a session that is not working is left to the waiter.
    if is_working := call.known["hello"].get("activity") == "working":
        call.remember(unansweredAt=None)
    else:
        _await_mail(call)
    text = call.mail("busy", _CONTEXT_BYTES) if is_working else ""
    return answers.specific(call.event, additionalContext=text, watchPaths=[bell.own(call.state)])


def _prompt(call: HookCall) -> Json | None:
    previous, size = call.known.get("unansweredAt"), call.transcript_size()
    was_taken_back = previous is not None and not transcript.is_answered(call, previous)
    call.headlines += call.known.get("headlines") or []
    call.remember(unansweredAt=size, headlines=None)
    call.prompted(remind=was_taken_back or None, **_launch())
    text = call.mail("any", _CONTEXT_BYTES)
    turns.watch(call, _status, _await_mail)
    if not call.known["hello"].get("noTranscript"):
        background.detach(lambda: transcript.follow_prompt(call, size, is_briefed=was_taken_back))
    return answers.context(call.event, text)


def _wake(call: HookCall) -> str:
    if call.known.get("fault"):  # it was only suspended, and hears its bell after all
        call.remember(fault=None)
    text = call.mail("idle", _WAKE_BYTES)
    if call.headlines:  # a waking hook can show the user nothing, but the hook for the turn that it starts can
        call.remember(headlines=call.headlines)
    return text


def _end(call: HookCall) -> None:
    """Close the session. It ends for good only if it has proved to be one prompt, printed, in a new conversation."""
    is_cleared = call.event.get("reason") == "clear"  # then it lives on in its successor
    was_one_shot = launch.is_printing() and call.known.get("isNew") and not call.known.get("stays")
    call.close(leave=not is_cleared, ephemeral=bool(was_one_shot and not is_cleared))


def _await_mail(call: HookCall) -> None:
    waiter.start(call.state, bell.ring, is_busy=lambda: _status(call) == "busy")


def _status(call: HookCall) -> str | None:
    try:
        sessions = json.loads(background.run_harness("claude", call.state.pid, "agents", "--json") or "[]")
    except ValueError:
        return None
    return next((session.get("status") for session in sessions if session.get("pid") == call.state.pid), None)


def _objection(call: HookCall) -> str | None:
    tool, arguments = call.event["tool_name"], call.event.get("tool_input") or {}
    if not call.is_subagent:
        call.greet(activity="working")  # the MCP server acts for whichever session this process named last
    if tool.startswith(TOOL_PREFIX):
        return subagents.refusal(tool.removeprefix(TOOL_PREFIX), arguments) if call.is_subagent else None
    return call.objection(_edited(call.event))


def _edited(event: Json) -> list[str]:
    arguments = event.get("tool_input") or {}
    return [arguments[key] for key in ("file_path", "notebook_path") if arguments.get(key)]


def _launch() -> Json:
    """Return the names that it was launched with. In print mode, it is a one-shot run until it proves to stay."""
    if launch.is_in_background():  # then it has the variables of whichever terminal happened to start the first
        return {}
    return environment.names() | {"oneShot": launch.is_printing() or None}
