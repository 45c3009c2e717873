"""One hook's visit to the daemon. The harness stands still meanwhile, so a daemon that is away is not waited for."""

from __future__ import annotations

import os
import time

from roger_contract.errors import RogerError
from roger_wilco.channel import Channel, hello_for_reconnect
from roger_wilco.hooks.slate import Slate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

# What a harness was handed can stay in its queue for a whole compaction. Until this has passed, it is not repeated.
AGAIN_AFTER = 10 * 60

_HELLO_SECONDS = 1.5
_RETRY_SECONDS = 0.2  # after a hello went unanswered: a hung daemon must not cost every tool call the full wait
_ANSWER_SECONDS = 3  # more generous, since mail in an answer that came too late is held back for AGAIN_AFTER


class Visit:
    def __init__(self, harness: str, event: Json, config: str | None) -> None:
        self.harness, self.event = harness, event
        self.slate = Slate(config, os.getppid(), event["session_id"])
        self.known = self.slate.read()
        self._is_greeted = False
        self._too_old: str | None = None

    @property
    def is_subagent(self) -> bool:
        """Its events bear the parent's session ID."""
        return bool(self.event.get("agent_id"))

    def greet(self, **facts: object) -> None:
        """Say hello for the session itself, with these fields on top of what earlier events said."""
        path = self.event.get("transcript_path")
        hello = self.known.get("hello", {}) | {
            "session": self.slate.session,
            "harness": self.harness,
            "pid": self.slate.pid,
            "cwd": self.event.get("cwd"),
            "transcript": {"format": self.harness, "path": path} if path else None,
        }
        hello |= {key: value for key, value in facts.items() if value is not None}
        self._say(hello, prompted=time.time() if self.event["hook_event_name"] == "UserPromptSubmit" else None)

    def wait_for_user(self) -> None:
        if (hello := self.known.get("hello")) and hello.get("activity") != "waiting":
            self._say(hello | {"activity": "waiting"}, before=hello.get("activity"))

    def subagent_moved(self) -> None:
        """If it was the subagent that waited for the user, the session is back at what it did before."""
        if (hello := self.known.get("hello")) and hello.get("activity") == "waiting":
            self._say(hello | {"activity": self.known.get("before")})

    def correct(self, known: Json, activity: str) -> bool:
        """Change the activity, unless a hook has written to the slate since it read as `known`."""
        if is_current := bool(known) and self.slate.read() == known:
            self.known = known
            self._say(known["hello"] | {"activity": activity})
        return is_current

    def mail(self, moment: str, budget: int) -> str:
        # With no transcript, nothing could prove that the model got it. Such a session fetches, and acks by token.
        if not (self._is_greeted and self.event.get("transcript_path")):
            return ""
        return str(
            self._ask("receive", {"moment": moment, "budget": budget, "againAfter": AGAIN_AFTER}).get("text", "")
        )

    def objection(self, paths: list[str]) -> str | None:
        """Why these files must not be edited."""
        if not (paths and self.known and self._is_answering()):
            return None
        whole = [os.path.join(self.event.get("cwd") or "", os.path.expanduser(path)) for path in paths]
        reason: str | None = self._ask("edit", {"paths": whole[:1000]}).get("reason")
        return reason and f"Roger-Wilco: {reason}"

    def warning(self) -> str | None:
        """A daemon that is away is no news, but one of the wrong release stays so until the user acts. Said once."""
        if self.event["hook_event_name"] != "UserPromptSubmit" or self._too_old in (None, self.known.get("warned")):
            return None
        self._note(warned=self._too_old)
        return f"Roger-Wilco is off: {self._too_old}"

    def close(self, slate: Slate | None = None, *, leave: bool = True) -> None:
        """The session is over in this process, and so is its waiter."""
        slate = slate or self.slate
        hello = slate.read().get("hello")
        slate.wipe()
        if hello:
            with Channel(hello, slate.config, self._patience()) as line:
                try:
                    line.call("listen", {"replace": True})  # hangs up on the waiter, which then finds no slate
                    if leave:
                        line.call("leave")
                except RogerError:
                    return  # the daemon will notice when the process has gone

    def _say(self, hello: Json, **more: object) -> None:
        # The slate comes first: a waiter that says hello at the same time checks it afterwards.
        self._note(hello=hello, **{key: value for key, value in more.items() if value is not None})
        if self._knock(hello):
            self._is_greeted = True
            self._note(hello=hello_for_reconnect(hello) | {"activity": hello.get("activity")}, stalled=False)
        else:
            self._note(stalled=not self._too_old)

    def _is_answering(self) -> bool:
        return self._is_greeted or (self.is_subagent and self._knock({"session": self.slate.session}))

    def _knock(self, hello: Json) -> bool:
        try:
            with Channel(hello, self.slate.config, self._patience()) as line:
                line.call("address")
        except RogerError as error:
            self._too_old = error.message if error.upgrade else None
            return False
        return True

    def _ask(self, method: str, params: Json) -> Json:
        try:
            with Channel({"session": self.slate.session}, self.slate.config, _ANSWER_SECONDS) as line:
                return line.call(method, params)
        except RogerError as error:
            self._too_old = error.message if error.upgrade else None
            return {}

    def _patience(self) -> float:
        return _RETRY_SECONDS if self.known.get("stalled") else _HELLO_SECONDS

    def _note(self, **changes: object) -> None:
        # Written only on a change, so that the hooks of parallel tools don't undo each other.
        if (changed := self.known | changes) != self.known:
            self.known = changed
            self.slate.write(changed)
