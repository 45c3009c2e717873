"""Where Claude Code's sessions differ from the usual: its bell, its background sessions, and prompts taken back."""

from __future__ import annotations

import json
import time

from roger_wilco.claude import bell, launch, transcript
from roger_wilco.claude.declaration import Declared
from roger_wilco.hooks import background, turns, waiter
from roger_wilco.hooks.declaration import specific
from roger_wilco.hooks.lifecycle import Lifecycle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_WAKE_BYTES = 90_000  # the largest body, in one wake


class Events(Lifecycle):
    declared = Declared()
    process = staticmethod(launch.process)

    def start(self, **facts: object) -> Json | None:
        call = self.call
        if former := launch.moved_from(call.state.session) if self.event.get("source") == "fork" else None:
            for state in call.state.others():
                if state.session == former:  # its process may live on, to show the list of background sessions
                    call.close(state, leave=False)
        if launch.skips_transcript():
            call.remember(unwrittenAt=call.transcript_size())
        context = (super().start(succeeds=former) or {}).get("hookSpecificOutput", {}).get("additionalContext")
        if call.known["hello"].get("activity") == "working":
            call.remember(unansweredAt=None)
        return specific(self.event, additionalContext=context, watchPaths=[bell.own(call.state)])

    def prompt(self, **facts: object) -> Json | None:
        call = self.call
        previous, size = call.known.get("unansweredAt"), call.transcript_size()
        was_taken_back = previous is not None and not transcript.is_answered(call, previous)
        lost_since = call.known.get("unansweredSince", 0) if was_taken_back else None
        call.headlines += call.known.get("headlines") or []
        # The time stays until an answer comes: Esc may take this prompt back too, with the note that it brings.
        since = lost_since if was_taken_back else time.time()
        call.remember_with_hello(unansweredAt=size, unansweredSince=since, headlines=None)
        answer = super().prompt(remind=was_taken_back or None, takenBackSince=lost_since)
        background.detach(lambda: self._follow_turn(size, is_briefed=was_taken_back))
        return answer

    def after_tool(self) -> Json | None:
        self.call.remember_with_hello(unansweredAt=None)
        return super().after_tool()

    def stop(self) -> None:
        self.call.remember_with_hello(unansweredAt=None)
        super().stop()

    def other(self) -> Json | str | None:
        if self.event["hook_event_name"] == "CwdChanged":  # which empties the list of watched files
            return specific(self.event, watchPaths=[bell.own(self.call.state)])
        return self._wake() if self.event["file_path"].endswith(bell.SUFFIX) else None

    def launch(self) -> Json:
        # In the background, it has the variables of whichever terminal happened to start the first.
        return {} if launch.is_in_background() else super().launch()

    def is_interactive(self) -> bool:
        return launch.is_interactive()

    def is_printing(self) -> bool:
        return launch.is_printing()

    def await_mail(self) -> None:
        waiter.start(self.call.state, bell.ring, is_busy=lambda: self._status() == "busy")

    def is_wake(self, prompt: str) -> bool:
        return False  # its bell is no prompt

    def _follow_turn(self, start: int, *, is_briefed: bool) -> None:
        """Watch the turn and the prompt's record, side by side. The hook itself then waits for only one fork."""
        turns.watch(self.call, self._status, self.await_mail)
        if not self.call.known["hello"].get("noTranscript"):
            transcript.follow_prompt(self.call, start, is_briefed=is_briefed)

    def _wake(self) -> str | None:
        call = self.call
        if call.known.get("fault"):  # it was only suspended, and hears its bell after all
            call.remember(fault=None)
        text = call.mail("idle", _WAKE_BYTES)
        if call.headlines:  # a waking hook can show the user nothing, but the hook for the turn that it starts can
            call.remember(headlines=call.headlines)
        return text or None

    def _status(self) -> str | None:
        pid = self.call.state.pid
        try:
            sessions = json.loads(background.run_harness("claude", pid, "agents", "--json") or "[]")
        except ValueError:
            return None
        return next((session.get("status") for session in sessions if session.get("pid") == pid), None)
