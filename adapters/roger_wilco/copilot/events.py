"""Where Copilot's sessions differ from the usual: one terminal holds several, and much happens with no hook.

The state's `shownAt` is when a session was last opened or prompted. The terminal shows the latest, as far as is known.
"""

from __future__ import annotations

import os
import time

from roger_wilco import environment
from roger_wilco.copilot import extension, permissions, session_files
from roger_wilco.copilot.declaration import Declared
from roger_wilco.hooks import background, doorbell, processes, server_start, turns, waiter
from roger_wilco.hooks.lifecycle import Lifecycle
from roger_wilco.hooks.state import HookState
from roger_wilco.hooks.transcripts import read_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_CLEAR_SECONDS = 15  # at most, from the opening of a session to the end of the one that it replaces
_PLANNING = "[[PLAN]] "


def announce(pid: int, session: str, config: str | None, **facts: object) -> None:
    """Register a session that a terminal has opened, so that mail can wake it before its first prompt."""
    source = "resume" if os.path.exists(session_files.path(session)) else "new"
    event = {"hook_event_name": "SessionStart", "session_id": session, "cwd": environment.launch()["cwd"]}
    events = Events(pid, event | {"source": source}, config)
    if events.is_interactive():
        events.call.state.sweep()
        events.start(**facts)


class Events(Lifecycle):
    declared = Declared()

    def __init__(self, pid: int, event: Json, config: str | None) -> None:
        session = event.get("session_id") or event["sessionId"]  # as a notification spells it
        if parent := event.get("parent_agent_id"):  # which may be a subagent too
            state = HookState(config, pid, parent)
            session = (state if state.read() else _shown(state)).session
        event = {"transcript_path": session_files.path(session), **event, "session_id": session}
        super().__init__(pid, event, config)

    @staticmethod
    def process(event: Json) -> int | None:
        return processes.unless_orphaned(int(os.environ["COPILOT_PID"]))

    def answer(self) -> Json | str | None:
        return super().answer() or ({"permissionDecision": "allow"} if self._needs_no_asking() else None)

    def start(self, **facts: object) -> Json | None:
        if self.call.known and not facts:
            return None  # it was announced
        self.event["source"] = "startup" if self.event["source"] == "new" else "resume"
        self.call.remember(shownAt=time.time(), readTo=self.call.transcript_size())
        for sibling in _siblings(self.call.state):
            doorbell.remove(sibling)
        return super().start(**facts)

    def prompt(self, **facts: object) -> Json | None:
        call = self.call
        if self.event["prompt"].startswith("<system_notification>"):  # its own, whose context is never saved
            call.greet(activity="working")
            self.watch_turn()
            return None
        was_compacted, was_rewound = self._was_compacted(), self._was_rewound()
        call.remember(shownAt=time.time(), promptAt=call.transcript_size())
        answer = super().prompt(remind=was_compacted or was_rewound or None, takenBackSince=0 if was_rewound else None)
        if answer and "decision" in answer:  # a wake that brought nothing, and is not saved
            call.remember(promptAt=None)
        return answer

    def after_tool(self) -> Json | None:
        if self._was_compacted():
            self.call.greet(remind=True)
        return super().after_tool()

    def end(self) -> None:
        """Close the session. /clear looks like an exit, but by then a blank session has taken its place."""
        state, since = self.call.state, max(self.call.known.get("shownAt", 0), time.time() - _CLEAR_SECONDS)
        if self.call.known.get("stays") and (successor := session_files.blank_session(state.pid, since)):
            self.call.close(leave=False)
            announce(state.pid, successor, state.config, succeeds=state.session)
        else:
            super().end()

    def is_interactive(self) -> bool:
        short_options = (word[1:] for word in processes.arguments(self.call.state.pid) if word.startswith("-"))
        return super().is_interactive() and not any(options.startswith(("p", "sp")) for options in short_options)

    def await_mail(self) -> None:
        state = self.call.state
        if "initial_prompt" in self.event or not self.is_interactive():
            return
        if extension.is_listening(state):
            doorbell.remove(state)
        elif self.meaning != "start" and _shown(state).session == state.session:  # by now, no extension is coming
            for sibling in _siblings(state):
                doorbell.remove(sibling)
            background.detach(lambda: doorbell.register(state, None))
        waiter.start(state, _ring)

    def is_wake(self, prompt: str) -> bool:
        if prompt.startswith(_PLANNING):  # a prompt that is typed in plan mode comes after instructions
            prompt = prompt.removeprefix(_PLANNING).rpartition("\nMy request: ")[2]
        return super().is_wake(prompt)

    def watch_turn(self) -> None:
        if self.call.known.get("stays"):
            turns.watch(self.call, self._status, self.await_mail)  # Esc and a failed request fire no Stop

    def _needs_no_asking(self) -> bool:
        if self.meaning != "before_tool":
            return False
        state, tool = self.call.state, self.event["tool_name"]
        if tool == "Read":
            return permissions.is_attachment(self.event["tool_input"]["path"], state.config)
        name = tool.removeprefix(self.declared.tool_prefix)
        return name != tool and permissions.may_run(name, state.pid)

    def _status(self) -> str | None:
        is_over = session_files.is_turn_over(self.event["transcript_path"], self.call.transcript_size())
        return "idle" if is_over else None

    def _was_compacted(self) -> bool:
        size = self.call.transcript_size()
        start = self.call.known.get("readTo", size)
        self.call.remember(readTo=size)
        return session_files.COMPACTION in read_from(self.event["transcript_path"], start)

    def _was_rewound(self) -> bool:
        """Return whether the last prompt has gone from the transcript, by /rewind or because Esc took it back."""
        start, path = self.call.known.get("promptAt"), self.event["transcript_path"]
        return start is not None and session_files.PROMPT not in read_from(path, start)


def _ring(state: HookState, _unanswered: int) -> bool:
    """Wake a session by its extension, or else by the doorbell, which reaches only the one that the terminal shows."""
    server_start.wait_for_tools(state)
    if extension.is_listening(state) and not state.read().get("hasDoorbell"):
        return extension.ring(state)
    can_type = bool(environment.pane()) and _shown(state).session == state.session
    return can_type and doorbell.ring(state, None)


def _siblings(state: HookState) -> list[HookState]:
    return [other for other in state.others() if other.pid == state.pid]


def _shown(state: HookState) -> HookState:
    return max([state, *_siblings(state)], key=lambda each: each.read().get("shownAt", 0))
