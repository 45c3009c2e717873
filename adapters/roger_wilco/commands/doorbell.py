"""`roger doorbell`: finds the agent that ran it, and registers that agent's pane."""

from __future__ import annotations

import os

from roger_contract.errors import RogerError
from roger_wilco import environment
from roger_wilco.commands import arguments, terminal
from roger_wilco.commands.command import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from psutil import Process

    from roger_wilco.channel import Json


class Doorbell(Command):
    hidden = ("pane", "ring")

    def extend(self, parser: arguments.Parser) -> None:
        parser.add_argument("--status", action="store_true", help="Show the doorbell, and change nothing.")

    def perform(self, params: Json) -> int:
        if self.args.status and params:
            raise RogerError("validation_failed", "--status changes nothing, so it goes with no other option.")
        if not (self.args.status or self.args.off):
            pane = _own_pane()
            params |= {"pane": pane, "pid": params.get("pid") or _agent_pid(environment.PANES[pane["terminal"]])}
            if "pane" in self.channel.hello:  # it has no identity, so the daemon gives the agent a session
                self.channel.hello |= {"pane": pane, "pid": params["pid"], "person": False}
        return super().perform(params)

    def show(self, operation: str, result: Json) -> None:
        if self.args.json:
            terminal.say_json(result)
        else:
            terminal.say(*map(terminal.safe, _describe(result)))


def _describe(state: Json) -> list[str]:
    who = state.get("alias") or state.get("address") or "This session"
    if "pane" not in state:
        return [f"{who} has no doorbell."]
    where = f"{state['terminal']} pane {state['pane']}, while {state['program']} (process {state['pid']}) runs there"
    return [
        f"Mail for {who} rings in {where}.",
        "When it rings, run `roger check`, then `roger read ID`.",
        *([f"The last ring: {state['lastOutcome']}."] if "lastOutcome" in state else []),
        *([f"Mail is waiting to ring, but {state['obstacle']}."] if "obstacle" in state else []),
    ]


def _own_pane() -> Json:
    if not (pane := environment.pane_to_ring()):
        message = f"A doorbell needs tmux or cmux, and neither {' nor '.join(environment.PANES.values())} is set."
        raise RogerError("validation_failed", f"{message} Start the agent inside one, and have it run this.")
    return pane


def _agent_pid(variable: str) -> int:
    """Find the agent: the outermost program of this command's job, since the shells for its tools come and go."""
    import psutil

    from roger_contract import shells

    job: list[tuple[int, list[str]]] = []
    try:
        for process in _ancestors_in_pane(psutil.Process(), variable):
            if shells.is_bare(argv := process.cmdline()) and os.getpgid(process.pid) == process.pid:
                break  # the shell that a person types into
            job.insert(0, (process.pid, argv))
    except (psutil.Error, OSError):
        pass  # such as `login`, which is root's
    programs = [pid for pid, argv in job if not shells.is_shell(argv)]
    scripts = [pid for pid, argv in job if not (shells.is_bare(argv) or "-c" in argv)]
    if not (programs or scripts):
        advice = "Start the agent, and tell it to run `roger doorbell`; or name its process with --pid."
        raise RogerError("validation_failed", f"No agent ran this, and a doorbell never rings into a shell. {advice}")
    return (programs or scripts)[0]


def _ancestors_in_pane(command: Process, variable: str) -> list[Process]:
    """List the ancestors on the pane's terminal, nearest first. An agent may give its tools another, or none."""
    import psutil

    found: list[tuple[Process, str | None]] = []
    is_at_top = os.getsid(0) == command.pid and bool(command.terminal())
    for process in command.parents():
        try:
            # An empty environment says nothing: macOS hides that of its own programs.
            if is_at_top and (inherited := process.environ()) and inherited.get(variable) != os.environ[variable]:
                break
            found.append((process, tty := process.terminal()))
            is_at_top = bool(tty) and os.getsid(process.pid) == process.pid
        except (psutil.Error, OSError):
            break
    outermost = next((tty for _, tty in reversed(found) if tty), None)
    return [process for process, tty in found if tty and tty == outermost]
