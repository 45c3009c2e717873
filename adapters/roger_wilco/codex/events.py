"""Codex's hook events, and what each means for the session."""

from __future__ import annotations

import math
import time

from roger_wilco import environment
from roger_wilco.codex import launch, new_threads, queue, rollout
from roger_wilco.hooks import answers, background, turns, waiter
from roger_wilco.hooks.call import HookCall
from roger_wilco.hooks.state import HookState, is_running

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_CONTEXT_BYTES = 90_000  # the largest body at once; the settings lift Codex's own limit of 10,000
_FILE_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_REWIND_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.5, 3)  # a rewind's file comes a moment after SessionEnd


def answer(call: HookCall) -> Json | None:
    event, name = call.event, call.event["hook_event_name"]
    if name == "PreToolUse":
        return answers.denial(event, _objection(call))
    if name == "PermissionRequest":
        call.wait_for_user()
    elif call.is_subagent:
        call.subagent_moved()
    elif name == "SessionStart":
        return _start(call)
    elif name == "UserPromptSubmit":
        return _prompt(call)
    elif name == "PostToolUse":
        call.greet(activity="working")
        return answers.context(event, call.mail("busy", _CONTEXT_BYTES))
    elif name in ("Stop", "Interrupt"):
        _rest(call)
    elif name == "SessionEnd":
        _end(call)
    return None


def _start(call: HookCall) -> Json | None:
    """Register the session. This comes with the first prompt, or in the middle of a turn after a compaction."""
    reason, path = call.event.get("source"), call.event.get("transcript_path")
    call.state.sweep()
    if reason in ("resume", "compact"):  # then the transcript says how it began, and not how it runs now
        call.greet(activity="working", remind=True, **({} if call.known else _names_if_own(call)))
        return answers.context(call.event, call.mail("busy", _CONTEXT_BYTES)) if reason == "compact" else None
    source = launch.source(path) if path else "exec"  # with no file, it cannot be resumed
    is_shared = source not in ("cli", "exec")
    if former := _cleared(call, is_shared) if reason == "clear" else None:
        call.close(former, leave=False)  # Codex keeps it loaded, and its waiter would wake it unseen
    call.remember(stays=source not in ("exec", None))
    call.greet(
        activity="working",
        succeeds=former and former.session,
        ephemeral=source == "exec",
        **({} if is_shared else environment.names()),
    )
    return None


def _prompt(call: HookCall) -> Json | None:
    call.prompted(**({} if call.known else _names_if_own(call)))
    text = call.mail("any", _CONTEXT_BYTES)
    if text or call.event.get("prompt") != queue.PROMPT:
        if not _is_one_shot(call):
            turns.watch(call, _status, _await_mail)  # a turn that fails fires no Stop
        return answers.context(call.event, text)
    # Another turn took the mail while this wake was in Codex's queue.
    _rest(call)
    return {"decision": "block", "reason": "Roger-Wilco: that mail is no longer waiting."}


def _rest(call: HookCall) -> None:
    call.greet(activity="idle")
    _await_mail(call)


def _await_mail(call: HookCall) -> None:
    if not _is_one_shot(call):
        waiter.start(call.state, lambda state, unanswered: _sit_out_clear(call) or queue.ring(state, unanswered))


def _sit_out_clear(call: HookCall) -> bool:
    """Hold a wake while the terminal shows a new thread, and return whether the wake is then no longer needed.

    This thread would work out of sight, on mail that its successor should get, and the new one cannot be woken.
    """
    state, opened_at = call.state, new_threads.opened_at(call.state.pid)

    def is_hidden(known: Json) -> bool:
        siblings = (other.read() for other in state.others() if other.pid == state.pid)
        return all(thread.get("prompted", 0) < opened_at for thread in (known, *siblings))

    if not (is_hidden(known := state.read()) and call.correct(known, "waiting")):
        return False
    known = state.read()
    state.holds_for(math.inf, is_hidden)
    return not call.correct(known, "idle")  # after `/new`, it is woken in the background as before


def _end(call: HookCall) -> None:
    """Close the session, but leave only once it is plain that this was no rewind, which fires the same event."""
    call.close(leave=_is_one_shot(call))
    if "hello" in call.known and not _is_one_shot(call):
        background.detach(lambda: _follow_rewind(call, call.known["hello"]))


def _follow_rewind(call: HookCall, hello: Json) -> None:
    for pause in _REWIND_PAUSES:
        time.sleep(pause)
        is_open = call.state.read() or any(state.session == call.state.session for state in call.state.others())
        if is_open or not is_running(call.state.pid):
            return
        if path := rollout.successor(call.event["transcript_path"], call.state.session):
            call.event["transcript_path"] = path
            call.remember(hello=hello, stays=True, prompted=call.known.get("prompted", 0))
            _rest(call)  # its next prompt comes as a resume, which has it briefed
            return
    call.say_goodbye(hello, leave=True)


def _status(call: HookCall) -> str | None:
    return "idle" if rollout.is_turn_over(call.event["transcript_path"]) else None


def _is_one_shot(call: HookCall) -> bool:
    return bool(call.known.get("hello", {}).get("ephemeral"))


def _objection(call: HookCall) -> str | None:
    if not call.is_subagent:
        call.greet(activity="working")
    lines = map(str.strip, call.event["tool_input"]["command"].split("\n"))
    return call.objection([line.partition(": ")[2] for line in lines if line.startswith(_FILE_HEADERS)])


def _cleared(call: HookCall, is_shared: bool) -> HookState | None:
    """Return the session that was cleared to make this one, which Codex does not name."""
    loaded = {state: state.read() for state in call.state.others() if state.pid == call.state.pid}
    siblings = {state: known for state, known in loaded.items() if known.get("hello", {}).get("transcript")}
    if not is_shared:
        return max(siblings, key=lambda state: siblings[state].get("prompted", 0), default=None)
    # Any of several terminals may have been cleared, and a wrong guess would rob a session that is in use.
    hellos = {state: known["hello"] for state, known in siblings.items()}
    here = [
        s for s, hello in hellos.items() if (hello.get("cwd"), hello.get("activity")) == (call.event["cwd"], "idle")
    ]
    return here[0] if len(here) == 1 else None


def _names_if_own(call: HookCall) -> Json:
    """Return the names that it was launched with. The shared server has those of whichever terminal started it."""
    names = environment.names()
    if not (any(names.values()) and launch.has_terminal(call.state.pid)):
        return {}
    return names | {"oneShot": launch.is_exec(call.state.pid) or None}
