"""One run of a hook, and its requests to the daemon. The harness stands still meanwhile, so none waits for long."""

from __future__ import annotations

import os
import time

from roger_contract.errors import RogerError
from roger_wilco.channel import Channel, hello_for_reconnect
from roger_wilco.hooks.state import HookState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

# What a harness was handed can stay in its queue for a whole compaction. Until this has passed, it is not repeated.
AGAIN_AFTER = 10 * 60

_HELLO_SECONDS = 1.5
_RETRY_SECONDS = 0.2  # after a hello went unanswered: a hung daemon must not cost every tool call the full wait
_ANSWER_SECONDS = 3  # more generous, since mail in an answer that came too late is held back for AGAIN_AFTER
_FETCH = "Roger-Wilco: you have mail. Get it with roger_inbox."


class HookCall:
    def __init__(self, harness: str, pid: int, event: Json, config: str | None, *, is_subagent: bool = False) -> None:
        self.harness, self.event = harness, event
        self.is_subagent = is_subagent  # a subagent fired the event, which bears its parent's session ID
        self.state = HookState(config, pid, event["session_id"])
        self.known = self.state.read()
        self.headlines: list[str] = []  # of the mail that this run has taken
        self._unsaved: Json = {}
        self._is_silent = False
        self._too_old: str | None = None

    def remember(self, **changes: object) -> None:
        self.known, self._unsaved = self.state.update(**self._unsaved | changes), {}

    def remember_with_hello(self, **changes: object) -> None:
        """Remember these in the same write as the hello that follows."""
        self.known, self._unsaved = self.known | changes, self._unsaved | changes

    def resume(self, known: Json) -> None:
        """Replace what was known at the event with this, for background work that runs long after it."""
        self.known, self._is_silent = known, False

    def transcript_size(self) -> int:
        try:
            return os.path.getsize(self.event.get("transcript_path") or "")
        except OSError:
            return 0

    def greet(self, **facts: object) -> None:
        """Say hello for the session itself, with these fields on top of what earlier events said."""
        path = self.event.get("transcript_path")
        is_written = bool(path) and self.known.get("unwrittenAt") != self.transcript_size()
        hello = {key: value for key, value in self.known.get("hello", {}).items() if key != "noTranscript"} | {
            "session": self.state.session,
            "harness": self.harness,
            "pid": self.state.pid,
            "cwd": self.event.get("cwd"),
            "transcript": {"format": self.harness, "path": path} if is_written else None,
        }
        facts["noTranscript"] = None if is_written else True
        hello |= {key: value for key, value in facts.items() if value is not None}
        if self.known.get("stays"):
            hello.pop("oneShot", None)
        self._say(hello)

    def prompted(self, **facts: object) -> None:
        """Report that a turn has begun. A second one shows that this is no one-shot run."""
        self.remember_with_hello(prompted=time.time(), stays=self.known.get("stays") or "prompted" in self.known)
        self.greet(activity="working", **facts)

    def tell(self, **facts: object) -> None:
        """Say hello with these added fields. It leaves the activity out, since a background caller's may be stale."""
        if not (hello := self.state.read().get("hello")):
            return
        is_told = self._try_hello(hello_for_reconnect(hello) | facts)
        if hello := self.state.read().get("hello"):
            self.remember(hello=hello | (hello_for_reconnect(facts) if is_told else facts))

    def wait_for_user(self) -> None:
        if (hello := self.known.get("hello")) and hello.get("activity") != "waiting":
            self.remember_with_hello(before=hello.get("activity"))
            self._say(hello | {"activity": "waiting"})

    def subagent_moved(self) -> None:
        """Put the session back at what it did before, if it was the subagent that waited for the user."""
        if (hello := self.known.get("hello")) and hello.get("activity") == "waiting":
            self._say(hello | {"activity": self.known.get("before")})

    def correct(self, known: Json, activity: str) -> bool:
        """Change the activity, unless a hook has written to the state since it read as `known`."""
        if is_current := bool(known) and self.state.read() == known:
            self.remember_with_hello(before=known["hello"].get("activity"))
            self._say(known["hello"] | {"activity": activity})
        return is_current

    def has_mail(self) -> bool:
        return bool(self._ask("receive", {"moment": "any", "peek": True, "limit": 1}).get("text"))

    def mail(self, moment: str, budget: int, again_after: float = AGAIN_AFTER) -> str:
        """Return the text to show the model. With no transcript to prove that, it is told to fetch and ack."""
        mail = self._ask("receive", {"moment": moment, "budget": budget, "againAfter": again_after})
        if mail.get("offers"):
            from roger_wilco.hooks import headlines  # most runs find no mail

            self.headlines += headlines.of(mail["offers"])
        if mail.get("offers") and self.known["hello"].get("noTranscript"):
            return "\n".join([*mail["notes"], _FETCH])
        return str(mail.get("text", ""))

    def objection(self, paths: list[str]) -> str | None:
        """Return why these files must not be edited."""
        if not paths or (self.is_subagent and self.known and not self._try_hello({"session": self.state.session})):
            return None
        whole = [os.path.join(self.event.get("cwd") or "", os.path.expanduser(path)) for path in paths]
        reason: str | None = self._ask("edit", {"paths": whole[:1000]}).get("reason")
        return reason and f"Roger-Wilco: {reason}"

    def warning(self) -> str | None:
        """Return, once, a fault that lasts until the user acts. A daemon that is merely away is no news."""
        fault = self._too_old and f"Roger-Wilco is off: {self._too_old}"
        fault = fault or self.known.get("fault")
        if fault in (None, self.known.get("warned")):
            return None
        self.remember(warned=fault)
        return fault

    def close(self, state: HookState | None = None, *, leave: bool = True, **facts: object) -> None:
        """End the session in this process, and its waiter with it."""
        state = state or self.state
        hello = state.read().get("hello")
        state.wipe()
        if hello:
            self.say_goodbye(hello | facts, leave=leave)

    def say_goodbye(self, hello: Json, *, leave: bool) -> None:
        with Channel(hello, self.state.config, self._hello_seconds()) as channel:
            try:
                channel.call("listen", {"replace": True})  # hangs up on the waiter, which then finds no state
                if leave:
                    channel.call("leave")
            except RogerError:
                return  # the daemon will notice when the process has gone

    def _say(self, hello: Json) -> None:
        # First, since a waiter that says hello at the same time checks the state afterwards. With `stalled` in it,
        # success usually leaves nothing to write.
        self.remember(hello=hello, stalled=self.known.get("stalled", False))
        if self._try_hello(hello):
            self.remember(hello=hello_for_reconnect(hello) | {"activity": hello.get("activity")}, stalled=False)
        else:
            self.remember(stalled=not self._too_old)

    def _try_hello(self, hello: Json) -> bool:
        self._is_silent = self._call(hello, self._hello_seconds(), "address") is None
        return not self._is_silent

    def _ask(self, method: str, params: Json) -> Json:
        if self._is_silent or not self.known:
            return {}
        return self._call({"session": self.state.session}, _ANSWER_SECONDS, method, params) or {}

    def _call(self, hello: Json, seconds: float, method: str, params: Json | None = None) -> Json | None:
        try:
            with Channel(hello, self.state.config, seconds) as channel:
                return channel.call(method, params)
        except RogerError as error:
            self._too_old = error.message if error.upgrade else None
            return None

    def _hello_seconds(self) -> float:
        return _RETRY_SECONDS if self.known.get("stalled") else _HELLO_SECONDS
