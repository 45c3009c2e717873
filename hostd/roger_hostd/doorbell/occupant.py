"""Checks that keys sent to a pane would reach the program that was registered there."""

import os
import sys
from contextlib import suppress

import psutil

from roger_contract import shells
from roger_hostd.doorbell import terminal
from roger_hostd.doorbell.obstacle import Obstacle
from roger_hostd.machine.processes import Process
from roger_hostd.sessions.bell import Program

# An agent lends its terminal to these without leaving the foreground, and they take letters for commands.
_EDITORS_AND_PAGERS = {"emacs", "hx", "kak", "less", "micro", "more", "nano", "nvim", "pico", "vi", "view", "vim"}

_HAS_PROC = sys.platform == "linux"
_PS, _LSOF = "/bin/ps", "/usr/sbin/lsof"  # where macOS has them


async def describe(pid: int) -> Program:
    """Identify the program in a process. Raise `Obstacle` if it cannot have a doorbell."""
    process = Process.find(pid)
    try:
        if process:
            running = psutil.Process(pid)
            if shells.is_bare(running.cmdline()):
                raise Obstacle("its program is a bare shell", lasting=True)
            if not (tty := (await _terminal_of(pid))[0]):
                raise Obstacle("its program has no terminal", lasting=True)
            return Program(process, running.name(), running.exe(), tty)
    except (psutil.Error, OSError, ValueError, terminal.Failed):
        if process and process.exists():  # macOS shows nothing of another user's process, or of one in mid-exec
            raise Obstacle("its program cannot be looked at") from None
    raise Obstacle("its program has exited", lasting=True)


async def check(program: Program) -> None:
    """Raise `Obstacle` unless this program still runs, and is the one that reads its terminal."""
    pid = program.process.pid
    now = await describe(pid)
    # Either may change by itself: a name with the window's title, an executable with an upgrade.
    if not now.process.same_as(program.process) or (now.name != program.name and now.executable != program.executable):
        raise Obstacle("another program has taken its place", lasting=True)
    try:
        running, group = psutil.Process(pid), os.getpgid(pid)
        if running.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
            raise Obstacle("its program is suspended")
        if await _terminal_of(pid) != (program.tty, group):
            raise Obstacle("its program is not in the foreground")
        children = running.children(recursive=True)
    except (psutil.Error, OSError, ValueError):
        raise Obstacle("its program cannot be looked at") from None
    for child in children:
        with suppress(psutil.Error, OSError):  # it has exited meanwhile
            if os.getpgid(child.pid) == group and await _takes_keys(child, program.tty):
                raise Obstacle("its program has opened an editor, a pager or a shell")


async def _takes_keys(child: psutil.Process, tty: int) -> bool:
    """Tell whether a child of the agent would get what is typed: an editor, a pager, or a shell on its terminal."""
    if child.name().partition(".")[0] in _EDITORS_AND_PAGERS:
        return True
    # An agent may keep a shell for its tools, which reads from a pipe.
    return shells.is_bare(child.cmdline()) and await _input_of(child.pid) == tty


async def _input_of(pid: int) -> int:
    """Return the device number of a process's standard input, or 0."""
    if _HAS_PROC:
        return terminal.device(f"/proc/{pid}/fd/0")
    fields = await terminal.run([_LSOF, "-a", "-p", str(pid), "-d", "0", "-F", "n"])
    return next((terminal.device(field[1:]) for field in fields.splitlines() if field.startswith("n/dev/")), 0)


async def _terminal_of(pid: int) -> tuple[int, int]:
    """Return the device number of a process's terminal, or 0, and the process group in the foreground there.

    psutil does not give the second, and knows only the terminals that were open when it was first asked.
    """
    if _HAS_PROC:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
        return int(fields[4]), int(fields[5])
    name, group = (await terminal.run([_PS, "-o", "tty=", "-o", "tpgid=", "-p", str(pid)])).split()
    return terminal.device(f"/dev/{name}"), int(group)
