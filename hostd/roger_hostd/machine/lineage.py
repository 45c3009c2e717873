"""Finds the script behind a client of the socket, however the command was wrapped or piped."""

import os
import re
import socket
import struct
import sys
from contextlib import suppress
from itertools import pairwise

import psutil

from roger_hostd.machine.processes import Process

_SHELLS = {"sh", "bash", "dash", "zsh", "fish", "ksh", "mksh", "ash", "csh", "tcsh", "nu"}
_SECOND_COMMAND = re.compile(r"[;\n]|\|\||(?<![<>|])&(?!>)")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_SOL_LOCAL, _LOCAL_PEERPID = 0, 2  # macOS's


def peer_of(connection: socket.socket) -> int | None:
    """Ask the kernel which process has connected. A client in a sandbox does not know its own ID out here."""
    with suppress(OSError):
        if sys.platform == "linux":
            return int(struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]) or None
        return connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID) or None
    return None


def ancestry(pid: int | None) -> list[Process]:
    """List a process and all its ancestors, the nearest first."""
    return _identified(_with_ancestors(pid))


def variables_of(pid: int | None) -> dict[str, str]:
    """Return the environment that a process started with, or nothing if the system will not show it."""
    with suppress(psutil.Error, OSError):
        return psutil.Process(pid).environ() if pid else {}
    return {}


def run_of(pid: int | None, *, is_command: bool) -> list[Process]:
    """List the processes that a client works for, from the inside out.

    It ends below a shell that somebody types in, and where the script's session does, as below cron or sshd.
    """
    chain, run = _with_ancestors(pid), []
    with suppress(psutil.Error, OSError):
        first = _wrappers(chain) + 1 if is_command else 0
        run = chain[1:first] if is_command else chain[:1]
        for child, parent in pairwise(chain[max(first - 1, 0) :]):
            if os.getsid(parent.pid) != os.getsid(chain[first].pid) or _is_interactive(parent, child):
                break
            run.append(parent)
    return _identified(run)


def script_of(pid: int | None) -> list[Process]:
    """List what ran a command: any wrappers and subshells, and last the script or the shell itself."""
    chain = _with_ancestors(pid)
    return _identified(chain[1 : _wrappers(chain) + 2])


def _with_ancestors(pid: int | None) -> list[psutil.Process]:
    chain: list[psutil.Process] = []
    with suppress(psutil.Error):
        while pid:
            chain.append(psutil.Process(pid))
            pid = chain[-1].ppid()
    return chain


def _identified(chain: list[psutil.Process]) -> list[Process]:
    return [found for process in chain if (found := Process.find(process.pid))]


def _wrappers(chain: list[psutil.Process]) -> int:
    """Count the ancestors of a command that may exist only to run it, such as `timeout`, `sh -c` and subshells."""
    commands = list(map(_command_line, chain))
    if not (commands and commands[0]):
        return 0
    start = next((i for i, word in enumerate(commands[0]) if os.path.basename(word) in ("roger", "roger_ops")), 0)
    arguments = commands[0][start + 1 :]
    for count, (own, parents) in enumerate(pairwise(commands[1:])):
        passes_on = len(own) > len(arguments) > 0 and own[-len(arguments) :] == arguments
        is_subshell = _is_shell(own) and own == parents
        if not (passes_on or is_subshell or _runs_only(own, arguments)):
            return count
    return max(len(chain) - 2, 0)


def _runs_only(command: list[str], arguments: list[str]) -> bool:
    """Tell whether this is `sh -c`, or ends with it, with one pipeline that holds our command."""
    text = next((word for flag, word in pairwise(command) if re.fullmatch(r"-[a-z]*c", flag)), "").strip()
    return bool(arguments) and arguments[0] in text.split() and not _SECOND_COMMAND.search(_QUOTED.sub("", text))


def _is_interactive(process: psutil.Process, child: psutil.Process) -> bool:
    """Tell whether this is a shell with no script, which has made a job of its child."""
    command = _command_line(process)
    is_bare = _is_shell(command) and all(word.startswith("-") for word in command[1:])
    return is_bare and os.getpgid(process.pid) != os.getpgid(child.pid)


def _is_shell(command: list[str]) -> bool:
    return bool(command) and os.path.basename(command[0]).lstrip("-") in _SHELLS


def _command_line(process: psutil.Process) -> list[str]:
    try:
        return process.cmdline()
    except psutil.Error:
        return []
