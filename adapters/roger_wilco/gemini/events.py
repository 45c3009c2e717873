"""Where Gemini CLI's sessions differ from the usual: it takes prompts back, and marks no subagent."""

from __future__ import annotations

import json
import os

from roger_wilco.channel import socket_path
from roger_wilco.gemini import attachments, chat_file
from roger_wilco.gemini.declaration import DELEGATE, PREFIX, Declared
from roger_wilco.hooks import turns
from roger_wilco.hooks.lifecycle import Lifecycle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict, Unpack

    from roger_wilco.channel import Json

    class Turn(TypedDict, total=False):
        """What the hook state keeps of the last turn. A resume names the wrong file, so offsets wait for a prompt."""

        turnAt: int  # the offset in the transcript at which it began
        delegatedAt: int | None  # at which a subagent was started
        readTo: int  # up to which lost context has been looked for
        isUnanswered: bool


_SMALLEST_BUDGET = 2_000


class Events(Lifecycle):
    declared = Declared()

    def __init__(self, pid: int, event: Json, config: str | None) -> None:
        super().__init__(pid, event, config)
        self._path = event.get("transcript_path") or ""
        # A subagent's hooks look like its parent's, so all count as a subagent's until the parent has its result.
        start = self._turn.get("delegatedAt")
        if start is not None and self.meaning in ("before_tool", "after_tool") and event["tool_name"] != DELEGATE:
            self.call.is_subagent = not chat_file.has_results(self._path, start)
            if not self.call.is_subagent:
                self._update_turn(delegatedAt=None)

    def start(self, **facts: object) -> Json | None:
        # The terminal does not wait for this hook, so a first prompt can overtake it.
        return None if "prompted" in self.call.known else super().start()

    def prompt(self, **facts: object) -> Json | None:
        call = self.call
        left = [state for state in call.state.others() if state.pid == call.state.pid]  # by /resume, with no hook
        for state in left:
            call.close(state)
        losses = self._context_losses()
        if left or self._turn.get("isUnanswered"):  # Esc before the prompt is written down leaves no trace
            losses["remind"] = True
        call.remember(stays=self.is_interactive())
        self._update_turn(turnAt=call.transcript_size(), delegatedAt=None, isUnanswered=True)
        return super().prompt(**losses)

    def before_tool(self) -> str | None:
        if self.event["tool_name"] == DELEGATE:
            self._update_turn(delegatedAt=self.call.transcript_size())
        return super().before_tool()

    def after_tool(self) -> Json | None:
        """Bring what is urgent, if it would reach the model: a failed tool's context is dropped, a long one's cut."""
        call, result = self.call, self.event.get("tool_response") or {}
        self._update_turn(isUnanswered=False)
        call.greet(activity="working", **self._context_losses())
        room = self.declared.after_tool_bytes - len(json.dumps(result.get("llmContent")))
        if result.get("error") or room < _SMALLEST_BUDGET:
            return None
        return self.declared.context(self.event, self._links_for(result) + self._relinked(call.mail("busy", room)))

    def rest(self) -> None:
        self._update_turn(isUnanswered=False)
        super().rest()

    def bring(self, moment: str, budget: int) -> Json | None:
        """Bring all undelivered mail, even what an earlier turn was handed: with no evidence, that was taken back."""
        return self.declared.context(self.event, self._relinked(self.call.mail(moment, budget, again_after=0)))

    def watch_turn(self) -> None:
        if self.is_interactive():
            turns.watch(self.call, self._status, self.await_mail)

    def _relinked(self, text: str) -> str:
        state = self.call.state
        if not (text and self._path):
            return text
        project = os.path.dirname(os.path.dirname(self._path))
        return attachments.relinked(
            text, os.path.dirname(socket_path(state.config)), os.path.join(project, state.session)
        )

    def _links_for(self, result: Json) -> str:
        """Say where the attachments can be read that a result of one of our tools names."""
        if not self.event["tool_name"].startswith(PREFIX):
            return ""
        named = attachments.captions("\n".join(part.get("text", "") for part in result["llmContent"]))
        links = self._relinked(named)
        return "" if links == named else f"Roger-Wilco: for read_file, use these paths.\n{links}"

    def _status(self) -> str | None:
        return "idle" if chat_file.is_cancelled(self._path, self.call.state.read().get("turnAt", 0)) else None

    def _context_losses(self) -> Json:
        """Return the fields of a hello that report what the context has lost since the last look."""
        start = self._turn.get("readTo")
        self._update_turn(readTo=self.call.transcript_size())
        if start is None:
            return {}
        if chat_file.has_rewind(self._path, start):
            return {"remind": True, "takenBackSince": 0}
        return {"remind": True} if chat_file.has_removal(self._path, start) else {}

    @property
    def _turn(self) -> Turn:
        return self.call.known  # type: ignore[return-value]  # `cast` would need `typing`, which is slow to import

    def _update_turn(self, **changes: Unpack[Turn]) -> None:
        self.call.remember(**changes)
