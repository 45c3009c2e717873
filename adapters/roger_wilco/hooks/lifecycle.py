"""What each moment in a session's life asks of a hook. A harness overrides how it is woken, and its own oddities."""

from __future__ import annotations

import os

from roger_contract.wake_line import WAKE_LINE
from roger_wilco import environment, subagents
from roger_wilco.hooks import doorbell, processes
from roger_wilco.hooks.call import HookCall
from roger_wilco.hooks.state import HookState, is_running

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json
    from roger_wilco.hooks.declaration import Declaration, Meaning


class Lifecycle:
    """Answers one event. As it stands, it wakes the session through its terminal, with the doorbell."""

    declared: Declaration

    def __init__(self, pid: int, event: Json, config: str | None) -> None:
        is_subagent = bool(event.get(self.declared.subagent_field))
        self.call = HookCall(self.declared.name, pid, event, config, is_subagent=is_subagent)
        self.event, self.meaning = event, self._meaning_of(event)

    @staticmethod
    def process(event: Json) -> int | None:
        """Return the harness's process, or None to pass over the event."""
        return processes.unless_orphaned(os.getppid())

    def answer(self) -> Json | str | None:
        """Return the hook's answer, or a text to wake the session with."""
        if holder := self.holder():
            self.call.known = holder.read()
            edited = self.declared.edited(self.event) if self.meaning == "before_tool" else []
            return self.declared.denial(self.event, self.call.objection(edited))
        match self.meaning:
            case "before_tool":
                return self.declared.denial(self.event, self.before_tool())
            case "other":
                return self.other()
            case "ask":
                self.ask()
            case _ if self.call.is_subagent:
                self.call.subagent_moved()
            case "start":
                self.call.state.sweep()
                return self.start()
            case "prompt":
                return self.prompt()
            case "after_tool":
                return self.after_tool()
            case "stop":
                self.stop()
            case "rest":
                self.rest()
            case "end":
                self.end()
        return None

    def for_the_user(self) -> str:
        """Return what to show in the terminal, and not to the model."""
        warning = self.call.warning() if self.meaning == "prompt" else None
        return "\n".join(filter(None, (*self.call.headlines, warning)))

    # The moments.

    def start(self, **facts: object) -> Json | None:
        """Register a session that is new, resumed, cleared or compacted."""
        call, source = self.call, self.event.get("source")
        if source != "compact":
            call.remember_with_hello(stays=self.is_interactive(), isNew=source in ("startup", "fork"))
        call.greet(
            activity=None if source == "compact" else "idle",  # a compaction may come in the middle of a turn
            cleared=source == "clear" or None,
            remind=source in ("resume", "compact") or None,
            **self.launch(),
            **facts,
        )
        if call.known["hello"].get("activity") != "working":
            self.await_mail()  # context wakes nobody
            return None
        return self.bring("busy", self.declared.after_tool_bytes) if self.declared.saves_start_context else None

    def prompt(self, **facts: object) -> Json | None:
        """Begin a turn, with all the mail that is waiting."""
        self.call.prompted(**self.launch(), **facts)
        is_wake = self.is_wake(self.event.get("prompt") or "")
        # Any prompt would be answered with the greeting, and that alone is worth no turn.
        answer = self.bring("any", self.declared.prompt_bytes) if not is_wake or self.call.has_mail() else None
        is_idle_wake = is_wake and not answer  # another turn took the mail, or a worker has only just started
        if is_idle_wake and (dismissal := self.declared.dismissal("Roger-Wilco: that mail is no longer waiting.")):
            self.rest()
            return dismissal
        self.watch_turn()
        return answer

    def before_tool(self) -> str | None:
        """Return why a tool must not run."""
        call, tool, prefix = self.call, self.event["tool_name"], self.declared.tool_prefix
        if not call.is_subagent:
            call.greet(activity="working")  # the MCP server acts for whichever session this process named last
        if prefix and tool.startswith(prefix):
            arguments = self.event.get("tool_input") or {}
            return subagents.refusal(tool.removeprefix(prefix), arguments) if call.is_subagent else None
        return call.objection(self.declared.edited(self.event))

    def after_tool(self) -> Json | None:
        """Bring what is urgent."""
        self.call.greet(activity="working")
        return self.bring("busy", self.declared.after_tool_bytes)

    def ask(self) -> None:
        """Report that it waits for its user."""
        self.call.wait_for_user()

    def stop(self) -> None:
        """End a turn."""
        self.rest()

    def rest(self) -> None:
        """Report that it is idle, and have mail wake it."""
        self.call.greet(activity="idle")
        self.await_mail()

    def end(self) -> None:
        """Close the session. It ends for good only if it proved to be one prompt, printed, in a new conversation."""
        known = self.call.known
        is_cleared = self.event.get("reason") == "clear"  # then it lives on in its successor
        was_one_shot = known.get("isNew") and not known.get("stays") and self.is_printing()
        self.call.close(leave=not is_cleared, ephemeral=bool(was_one_shot and not is_cleared))

    def other(self) -> Json | str | None:
        """Answer an event that only this harness has."""
        return None

    def bring(self, moment: str, budget: int) -> Json | None:
        return self.declared.context(self.event, self.call.mail(moment, budget))

    # How it was started.

    def holder(self) -> HookState | None:
        """Return the other process that has this session open, if this is a headless run on the side of it.

        Such a run branches off the conversation, so mail that it was shown would never reach the open session.
        """
        state = self.call.state
        if self.call.known or self.is_interactive():
            return None
        return next((s for s in state.others() if s.session == state.session and is_running(s.pid)), None)

    def launch(self) -> Json:
        """Return the names that it was launched with. In print mode, it is a one-shot run until it proves to stay."""
        return environment.names() | {"oneShot": self.is_printing() or None}

    def is_interactive(self) -> bool:
        """Return whether a person can type into it."""
        pid = self.call.state.pid
        options = {argument.partition("=")[0] for argument in processes.arguments(pid)}
        return options.isdisjoint(self.declared.print_options) and processes.reads_terminal(pid)

    def is_printing(self) -> bool:
        return not self.is_interactive()

    # How it is woken.

    def await_mail(self) -> None:
        """Have mail wake the idle session. A harness that has a way of its own gives that to `waiter.start`."""
        if self.is_interactive():
            doorbell.install(self.call.state, self.declared.prompt_mark)

    def is_wake(self, prompt: str) -> bool:
        """Return whether a prompt is only our ring."""
        return prompt == WAKE_LINE

    def watch_turn(self) -> None:
        """Notice the end of a turn that fires no hook, with `turns.watch`."""

    def _meaning_of(self, event: Json) -> Meaning:
        meaning = next((hook.meaning for hook in self.declared.hooks if hook.event == event["hook_event_name"]), None)
        if meaning == "notify":
            return "rest" if event.get("notification_type") == "idle_prompt" else "ask"
        return meaning or "other"
