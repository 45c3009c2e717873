"""Where Qwen Code's sessions differ from the usual: its wakes fire no hook, and its hooks can overtake each other.

The state's `turn` says how far the last turn got: `asked` or `woken`, `answered` once a tool has run, or `over`.
Esc takes back a prompt that was only asked. A wake is not lost that way: Qwen Code sends it again by itself.
"""

from __future__ import annotations

import os
import time

from roger_wilco.harnesses import KNOWN
from roger_wilco.hooks import processes, server_start, waiter
from roger_wilco.hooks.lifecycle import Lifecycle
from roger_wilco.qwen import inbox
from roger_wilco.qwen.declaration import Declared

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json
    from roger_wilco.hooks.state import HookState

_GRACE_SECONDS = 5  # whoever has just pressed Esc gets to speak first
_HEARING_SECONDS = 60  # it says nothing when it drops a message, as it does past its rate limit
_REWIND = b'"subtype":"rewind"'  # text that merely quotes this has its quotes escaped


class Events(Lifecycle):
    declared = Declared()

    def answer(self) -> Json | str | None:
        call, at = self.call, self.event["timestamp"]
        if call.known and not call.is_subagent and self.meaning in ("prompt", "after_tool", "ask", "rest"):
            # It does not wait for a notification's hook, so the end of one turn can be heard after the next has begun.
            if at < call.known.get("latestAt", "") <= _now():
                return None
            call.remember(latestAt=at)
        return super().answer()

    def start(self, **facts: object) -> Json | None:
        state = self.call.state
        if self.event.get("source") != "clear" and self.is_interactive():
            for other in state.others():
                if other.pid == state.pid:  # the terminal has left it with /resume or /branch
                    self.call.close(other)
        return super().start()

    def prompt(self, **facts: object) -> Json | None:
        # This also fires as a turn goes on, after tools or a blocked stop. That context is sent and never saved.
        turn_id = self.event.get("prompt_id")
        if not self.event.get("prompt") or (turn_id and turn_id == self.call.known.get("turnId")):
            return None
        remind = self._has_lost_context()
        self.call.remember(turn="asked", turnId=turn_id)
        answer = super().prompt(remind=remind or None, ephemeral=False)
        if answer and "decision" in answer:  # a doorbell's line that brought nothing, and never reaches the model
            self.call.remember(turn=None)
        return answer

    def after_tool(self) -> Json | None:
        self.call.remember(turn="answered", turnId=self.event.get("prompt_id"))
        return super().after_tool()

    def stop(self) -> None:
        """Note that the turn has run its course. A terminal then says when it is idle, as it does after Esc."""
        self.call.remember(turn="over", turnId=self.event.get("prompt_id"))
        if not self.is_interactive():
            # A headless run fires no SessionEnd. One prompt in a new conversation ends with its process.
            known = self.call.known
            self.call.greet(activity="idle", ephemeral=bool(known.get("isNew") and not known.get("stays")))

    def rest(self) -> None:
        self.call.remember(turnId=None)
        super().rest()

    def is_interactive(self) -> bool:
        """Only a terminal's session registers under its bare process ID. A prompt that is printed needs no option."""
        pid = self.call.state.pid
        is_registered = os.path.exists(os.path.join(KNOWN["qwen"].home(), "sessions", f"{pid}.json"))
        return is_registered and processes.reads_terminal(pid)

    def await_mail(self) -> None:
        if not self.is_interactive() or inbox.is_closed():
            return
        if inbox.exists() and not self.call.known.get("hasDoorbell"):
            waiter.start(self.call.state, self._wake)
        else:
            super().await_mail()

    def _wake(self, state: HookState, _unanswered: int) -> bool:
        """Hand the mail to the inbox, since no hook will fetch it. Return whether a turn has begun."""
        server_start.wait_for_tools(state)
        call, known = self.call, state.read()
        was_cut_short = known.get("turn") in ("asked", "woken", "answered")
        if not state.holds_for(_GRACE_SECONDS if was_cut_short else 0, lambda now: now == known):
            return False
        call.resume(known)
        try:
            connection = inbox.connect()  # first, since mail that was taken is not offered again for a while
            if self._has_lost_context():
                call.greet(remind=True)
            if not (text := call.mail("idle", self.declared.prompt_bytes)):
                connection.close()
                return False
            call.remember(turn="woken", latestAt=_now())
            call.greet(activity="working")
            known, size = call.known, call.transcript_size()
            inbox.send(connection, state.session, text)
            if known["hello"].get("noTranscript"):
                return True
            state.holds_for(_HEARING_SECONDS, lambda now: now == known and call.transcript_size() == size)
            if call.transcript_size() != size:
                return True
        except OSError:
            pass
        return not call.correct(call.known, "idle")

    def _has_lost_context(self) -> bool:
        """Return whether /rewind was used since the last turn began, or Esc has taken that turn's prompt back."""
        call, size = self.call, self.call.transcript_size()
        start, is_lost = call.known.get("readTo", size), call.known.get("turn") == "asked"
        call.remember(readTo=size, turn=None)
        if not is_lost and start < size:
            with open(self.event["transcript_path"], "rb") as file:
                file.seek(start)
                return _REWIND in file.read()
        return is_lost


def _now() -> str:
    """Return the time as events give it, which sorts as text."""
    now = time.time()
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now)) + f".{int(now % 1 * 1000):03}Z"
