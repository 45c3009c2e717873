"""Where Codex's sessions differ from the usual: its queue, its shared server, and its rewinds."""

from __future__ import annotations

import time

from roger_wilco import environment
from roger_wilco.codex import clears, launch, new_threads, queue, rollout
from roger_wilco.codex.declaration import Declared
from roger_wilco.hooks import background, doorbell, processes, turns, waiter
from roger_wilco.hooks.call import HookCall
from roger_wilco.hooks.lifecycle import Lifecycle
from roger_wilco.hooks.state import HookState, is_running

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_REWIND_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.5, 3)  # a rewind's file comes a moment after SessionEnd


class Events(Lifecycle):
    declared = Declared()

    @staticmethod
    def process(event: Json) -> int | None:
        return processes.unless_orphaned(launch.ancestor())

    def start(self, **facts: object) -> Json | None:
        """Register the session. This comes with the first prompt, or in the middle of a turn after a compaction."""
        call, reason, path = self.call, self.event.get("source"), self.event.get("transcript_path")
        if reason in ("resume", "compact"):  # then the transcript says how it began, and not how it runs now
            call.greet(activity="working", remind=True, **self.launch())
            return self.bring("busy", self.declared.after_tool_bytes) if reason == "compact" else None
        source = launch.source(path) if path else "exec"  # with no file, it cannot be resumed
        is_shared = source not in ("cli", "exec")
        if former := self._cleared(is_shared) if reason == "clear" else None:
            call.close(former, leave=False)  # Codex keeps it loaded, and its waiter would wake it unseen
        call.remember_with_hello(stays=source not in ("exec", None))
        call.greet(
            activity="working",
            succeeds=former and former.session,
            ephemeral=source == "exec",
            **({} if is_shared else environment.names()),
        )
        return None

    def stop(self) -> None:
        if self.event["hook_event_name"] == "Interrupt":
            self.call.remember(escaped=self.call.known.get("prompted"))
        self.rest()

    def end(self) -> None:
        """Close the session, but leave only once it is plain that this was no rewind, which fires the same event."""
        call = self.call
        if "hello" not in call.known or self._is_one_shot():
            call.close()
            return
        unloaded_at = clears.note_unloaded(call.state, call.known)
        call.close(leave=False)
        background.detach(lambda: None if self._follow_rewind() else self._hand_over_or_leave(unloaded_at))

    def holder(self) -> HookState | None:
        return None  # it lets only one process write to a thread

    def launch(self) -> Json:
        """Return the names that it was launched with. The shared server has those of whichever terminal started it."""
        names, pid = environment.names(), self.call.state.pid
        if self.call.known or not (any(names.values()) and launch.has_terminal(pid)):
            return {}
        return names | {"oneShot": launch.is_exec(pid) or None}

    def await_mail(self) -> None:
        if not self._is_one_shot():
            waiter.start(self.call.state, self._ring)

    def watch_turn(self) -> None:
        if not self._is_one_shot():
            turns.watch(self.call, self._status, self.await_mail)  # a turn that fails fires no Stop

    def _ring(self, state: HookState, unanswered: int) -> bool:
        """Wake it by the doorbell if that can ring, since a terminal's own process reads its queue only every 10 s."""
        if _wait_out_clear(self.call):
            return True
        return (_may_type(state) and doorbell.ring_once(state)) or queue.ring(state, unanswered)

    def _cleared(self, is_shared: bool) -> HookState | None:
        """Return the session that was cleared to make this one, if that can be told yet."""
        state = self.call.state
        if is_shared:
            former, candidates = clears.among_terminals(state, self.event["cwd"])
        else:
            former, candidates = clears.last_prompted(state), []
        self.call.remember(predecessor=former and former.session, candidates=candidates)
        return former

    def _hand_over_or_leave(self, unloaded_at: float) -> None:
        call, session = self.call, self.call.state.session
        if successor := clears.late_successor(call.state, unloaded_at):
            successor.update(predecessor=session, candidates=[])
            event = {"session_id": successor.session}
            HookCall(self.declared.name, successor.pid, event, successor.config).tell(succeeds=session)
        elif all(other.read().get("predecessor") != session for other in call.state.others()):
            call.say_goodbye(call.known["hello"], leave=True)

    def _follow_rewind(self) -> bool:
        """Open the session again if it was rewound. Return False if it was unloaded, and its Codex goes on."""
        call, hello = self.call, self.call.known["hello"]
        for pause in _REWIND_PAUSES:
            time.sleep(pause)
            is_open = call.state.read() or any(state.session == call.state.session for state in call.state.others())
            if is_open or not is_running(call.state.pid):
                return True
            if path := rollout.successor(call.event["transcript_path"], call.state.session):
                call.event["transcript_path"] = path
                call.remember(hello=hello, stays=True, prompted=call.known.get("prompted", 0))
                call.greet(activity="idle", takenBackSince=0)
                self.await_mail()  # its next prompt comes as a resume, which has it briefed
                return True
        return False

    def _status(self) -> str | None:
        return "idle" if rollout.is_turn_over(self.event["transcript_path"]) else None

    def _is_one_shot(self) -> bool:
        return bool(self.call.known.get("hello", {}).get("ephemeral"))


def _may_type(state: HookState) -> bool:
    """Return whether a line in the terminal would reach this thread, and its user has not just stopped it with Esc."""
    known = state.read()
    prompted = known.get("prompted", 0)
    siblings = (other.read() for other in state.others() if other.pid == state.pid)
    is_shown = all(thread.get("prompted", 0) < prompted for thread in siblings)
    return is_shown and known.get("escaped") != prompted and launch.has_terminal(state.pid)


def _wait_out_clear(call: HookCall) -> bool:
    """Hold a wake while the terminal shows a new thread, and return whether the wake is then no longer needed.

    This thread would work out of sight, on mail that its successor should get, and the new one cannot be woken.
    """
    state, opened_at = call.state, new_threads.opened_at(call.state.pid)

    def is_hidden(known: Json) -> bool:
        siblings = (other.read() for other in state.others() if other.pid == state.pid)
        return all(thread.get("prompted", 0) < opened_at for thread in (known, *siblings))

    if not (is_hidden(known := state.read()) and call.correct(known, "waiting")):
        return False
    known = state.read()
    state.holds_for(float("inf"), is_hidden)
    return not call.correct(known, "idle")  # after `/new`, it is woken in the background as before
