"""Carries a wait over a restart of the daemon: says when to ask again, and for how much longer."""

from __future__ import annotations

import time

from roger_contract.wait_seconds import DEFAULT_WAIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The methods and tools that may be asked again, each with the field that says how long it blocks.
_FIELDS = {"wait": "timeout", "claim": "wait", "attachment": "timeout", "receive": "wait", "fetch": "wait"}
_FIELDS |= {"roger_wait": "timeout", "roger_claim": "wait", "roger_send": "wait", "roger_inbox": "wait"}
_LONGEST_PAUSE = 1


class Resumable:
    """A request, with the time that it has left to be asked again. That is none, unless it is a wait."""

    def __init__(self, method: str, params: dict[str, Any]) -> None:
        self.params, self._is_tool = params, method == "tool"
        name, asked = (str(params.get("name")), params.get("arguments")) if self._is_tool else (method, params)
        self._field = _FIELDS.get(name, "")
        self._began, self._pause = time.monotonic(), 0.025
        self._seconds: float = 0
        # Without an ID, a second try of a send would be a second message.
        if self._field and isinstance(asked, dict) and (name != "roger_send" or params.get("id")):
            seconds = asked.get(self._field)
            if seconds is None and self._field == "timeout":
                seconds = DEFAULT_WAIT
                self._set(seconds)  # or the client would not allow for it
            self._seconds = seconds if isinstance(seconds, int | float) else 0
        self._longest: float | None = params.get("longestWait") if self._is_tool else None

    def pause(self) -> float | None:
        """Return the seconds until the next try, and shorten the request to match. None, if its time is up."""
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        spent = time.monotonic() - self._began + self._pause
        if spent >= min(self._seconds, self._longest or self._seconds):
            return None
        self._set(self._seconds - spent)
        if self._longest:
            self.params["longestWait"] = self._longest - spent
        return self._pause

    def _set(self, seconds: float) -> None:
        if self._is_tool:
            self.params["arguments"] = self.params["arguments"] | {self._field: seconds}
        else:
            self.params[self._field] = seconds
