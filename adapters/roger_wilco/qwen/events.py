"""Where Qwen Code's sessions differ from the usual: its wakes fire no hook, and its hooks can overtake each other."""

from __future__ import annotations

import os
import time

from roger_wilco.harnesses import KNOWN
from roger_wilco.hooks import processes, server_start, waiter
from roger_wilco.hooks.lifecycle import Lifecycle
from roger_wilco.hooks.transcripts import read_from
from roger_wilco.qwen import inbox
from roger_wilco.qwen.declaration import Declared

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal, TypedDict, Unpack

    from roger_wilco.channel import Json
    from roger_wilco.hooks.state import HookState

    class Turn(TypedDict, total=False):
        """What the hook state keeps of the last turn."""

        # `answered` once a tool has run. Esc takes back a prompt that is only `asked`. Qwen Code resends a wake itself.
        stage: Literal["asked", "woken", "answered", "over"] | None
        turnId: str | None
        unansweredSince: float  # the time of the first prompt in a row that Esc may take back
        latestAt: str  # the timestamp of the newest event
        readTo: int  # the offset in the transcript up to which rewinds have been looked for


_GRACE_SECONDS = 5  # whoever has just pressed Esc gets to speak first
_HEARING_SECONDS = 60  # it says nothing when it drops a message, as it does past its rate limit
_REWIND = b'"subtype":"rewind"'  # text that merely quotes this has its quotes escaped


class Events(Lifecycle):
    declared = Declared()

    def answer(self) -> Json | str | None:
        call, at = self.call, self.event["timestamp"]
        if call.known and not call.is_subagent and self.meaning in ("prompt", "after_tool", "ask", "rest"):
            # It does not wait for a notification's hook, so the end of one turn can be heard after the next has begun.
            if at < self._turn.get("latestAt", "") <= _now():
                return None
            self._update_turn(latestAt=at)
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
        if not self.event.get("prompt") or (turn_id and turn_id == self._turn.get("turnId")):
            return None
        losses = self._context_losses()
        self._update_turn(stage="asked", turnId=turn_id, unansweredSince=losses.get("takenBackSince", time.time()))
        answer = super().prompt(ephemeral=False, **losses)
        if answer and "decision" in answer:  # a doorbell's line that brought nothing, and never reaches the model
            self._update_turn(stage=None)
        return answer

    def after_tool(self) -> Json | None:
        self._update_turn(stage="answered", turnId=self.event.get("prompt_id"))
        return super().after_tool()

    def stop(self) -> None:
        """Note that the turn has run its course. A terminal then says when it is idle, as it does after Esc."""
        self._update_turn(stage="over", turnId=self.event.get("prompt_id"))
        if not self.is_interactive():
            # A headless run fires no SessionEnd. One prompt in a new conversation ends with its process.
            known = self.call.known
            self.call.greet(activity="idle", ephemeral=bool(known.get("isNew") and not known.get("stays")))

    def rest(self) -> None:
        self._update_turn(turnId=None)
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
        was_cut_short = known.get("stage") in ("asked", "woken", "answered")
        if not state.holds_for(_GRACE_SECONDS if was_cut_short else 0, lambda now: now == known):
            return False
        call.resume(known)
        try:
            connection = inbox.connect()  # first, since mail that was taken is not offered again for a while
            if losses := self._context_losses():
                call.greet(**losses)
            if not (text := call.mail("idle", self.declared.prompt_bytes)):
                connection.close()
                return False
            self._update_turn(stage="woken", latestAt=_now())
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

    def _context_losses(self) -> Json:
        """Return the fields of a hello that report a /rewind since the last turn began, or Esc before its answer."""
        turn, size = self._turn, self.call.transcript_size()
        self._update_turn(readTo=size, stage=None)
        if (start := turn.get("readTo", size)) < size and _REWIND in read_from(self.event["transcript_path"], start):
            return {"remind": True, "takenBackSince": 0}
        return {"remind": True, "takenBackSince": turn["unansweredSince"]} if turn.get("stage") == "asked" else {}

    @property
    def _turn(self) -> Turn:
        return self.call.known  # type: ignore[return-value]  # `cast` would need `typing`, which is slow to import

    def _update_turn(self, **changes: Unpack[Turn]) -> None:
        self.call.remember(**changes)


def _now() -> str:
    """Return the time as events give it, which sorts as text."""
    now = time.time()
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now)) + f".{int(now % 1 * 1000):03}Z"
