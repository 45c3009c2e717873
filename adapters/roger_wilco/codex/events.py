"""Codex's hook events, and what each means for the session."""

from __future__ import annotations

from roger_wilco import environment
from roger_wilco.codex import waking
from roger_wilco.hooks import harness
from roger_wilco.hooks.slate import Slate
from roger_wilco.hooks.visit import Visit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_CONTEXT_BYTES = 90_000  # the largest body at once; the settings lift Codex's own limit of 10,000
_FILE_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


def answer(visit: Visit) -> Json | None:
    event, name = visit.event, visit.event["hook_event_name"]
    if name == "PreToolUse":
        return harness.denial(event, _objection(visit))
    if name == "PermissionRequest":
        visit.wait_for_user()
    elif visit.is_subagent:
        visit.subagent_moved()
    elif name == "SessionStart":
        return _start(visit)
    elif name == "UserPromptSubmit":
        return _prompt(visit)
    elif name == "PostToolUse":
        visit.greet(activity="working")
        return harness.context(event, visit.mail("busy", _CONTEXT_BYTES))
    elif name in ("Stop", "Interrupt"):
        _rest(visit)
    elif name == "SessionEnd":
        visit.close()
    return None


def _start(visit: Visit) -> Json | None:
    """It comes with the first prompt, or in the middle of a turn after a compaction."""
    source, argv = visit.event.get("source"), harness.command_line(visit.slate.pid)
    visit.slate.sweep()
    if former := _cleared(visit, argv) if source == "clear" else None:
        visit.close(former, leave=False)  # Codex keeps it loaded, and its waiter would wake it unseen
    visit.greet(
        activity="working",
        succeeds=former and former.session,
        remind=source in ("resume", "compact") or None,
        **_launch(visit, argv),
    )
    return harness.context(visit.event, visit.mail("busy", _CONTEXT_BYTES)) if source == "compact" else None


def _prompt(visit: Visit) -> Json | None:
    argv = harness.command_line(visit.slate.pid)
    visit.greet(activity="working", **_launch(visit, argv))
    text = visit.mail("any", _CONTEXT_BYTES)
    if text or visit.event.get("prompt") != waking.PROMPT:
        if not _is_one_shot(argv):
            waking.watch_turn(visit)
        return harness.context(visit.event, text)
    # Another turn took the mail while this wake was in Codex's queue.
    _rest(visit)
    return {"decision": "block", "reason": "Roger-Wilco: that mail is no longer waiting."}


def _rest(visit: Visit) -> None:
    visit.greet(activity="idle")
    if not _is_one_shot(harness.command_line(visit.slate.pid)):
        waking.await_mail(visit.slate)


def _objection(visit: Visit) -> str | None:
    if not visit.is_subagent:
        visit.greet(activity="working")
    lines = map(str.strip, visit.event["tool_input"]["command"].split("\n"))
    return visit.objection([line.partition(": ")[2] for line in lines if line.startswith(_FILE_HEADERS)])


def _cleared(visit: Visit, argv: list[str]) -> Slate | None:
    """The session that was cleared to make this one, which Codex does not name."""
    loaded = {slate: slate.read() for slate in visit.slate.siblings()}
    siblings = {slate: known for slate, known in loaded.items() if known.get("hello", {}).get("transcript")}
    if not _is_shared(argv):
        return max(siblings, key=lambda slate: siblings[slate].get("prompted", 0), default=None)
    # Any of several terminals may have been cleared, and a wrong guess would rob a session that is in use.
    hellos = {slate: known["hello"] for slate, known in siblings.items()}
    here = [
        s for s, hello in hellos.items() if (hello.get("cwd"), hello.get("activity")) == (visit.event["cwd"], "idle")
    ]
    return here[0] if len(here) == 1 else None


def _launch(visit: Visit, argv: list[str]) -> Json:
    # The shared server has the variables of whichever terminal happened to start it.
    launch = {} if _is_shared(argv) else environment.launch()
    is_passing = _is_one_shot(argv) and "resume" not in argv  # a run that continues a session must not end it
    return {
        "alias": launch.get("alias"),
        "workspace": launch.get("workspace"),
        "ephemeral": is_passing or not visit.event.get("transcript_path"),  # with no file, it cannot be resumed
    }


def _is_shared(argv: list[str]) -> bool:
    """By default, one background server runs the sessions of all the user's terminals."""
    return "app-server" in argv[1:]


def _is_one_shot(argv: list[str]) -> bool:
    return any(word in argv[1:] for word in ("exec", "e", "review"))
