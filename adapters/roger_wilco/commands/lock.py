"""`roger lock`: runs a command while it holds claims.

Each run is a session of its own, so no two are ever one holder. The session lasts as long as this process or the
command does, so killing either frees nothing early, and leaves nothing behind. Nor does time free anything: a host that
is out of reach may still be running the command.
"""

from __future__ import annotations

import os

from roger_contract import ids, limits
from roger_contract.errors import RogerError
from roger_wilco import environment
from roger_wilco.channel import Channel
from roger_wilco.commands import arguments, terminal
from roger_wilco.commands.command import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO, NoReturn

    from roger_wilco.channel import Json

_CANNOT_RUN, _NOT_FOUND, _SIGNALLED = 126, 127, 128  # as in a shell


class Lock(Command):
    hidden = ("ttl", "waitId")
    _command: list[str]

    def build_parser(self, name: str) -> arguments.Parser:
        parser = super().build_parser(name)
        parser.after_options = "-- COMMAND..."
        return parser

    def extend(self, parser: arguments.Parser) -> None:
        text = "The same as --wait SECONDS."
        parser.add_argument("--timeout", dest="wait", type=arguments.seconds, metavar="SECONDS", help=text)

    def run(self, name: str, argv: list[str]) -> int:
        options, self._command = arguments.split(argv)
        if not self._command and not {"-h", "--help"} & set(argv):
            self.build_parser(name).error("Name the command to run, after --")
        return super().run(name, options)

    def perform(self, params: Json) -> int:
        hello = self._hello()
        gate, opener = os.pipe()
        survivors, inherited = os.pipe()  # it stays open for as long as anything that the command started runs
        if (child := os.fork()) == 0:
            os.close(opener)
            os.set_inheritable(inherited, True)
            _run_when_opened(gate, self._command)
        os.close(gate)
        os.close(inherited)
        hello["partners"] = [child]
        with Channel(hello, self.args.config) as channel, open(opener, "wb", 0) as opening:
            note = os.fsencode(f"running {os.path.basename(self._command[0])}").decode(errors="replace")
            request = {"note": note[:200], "ttl": limits.LONGEST_SPAN} | params
            try:
                claims = channel.call("claim", request)["claims"]
            except RogerError as error:
                advice = error.message.replace("roger claim ", "roger lock ")
                raise RogerError(error.code, advice, error.details) from None
            from roger_wilco.commands.lock_watch import LockWatch  # its imports would slow every other command

            watch = LockWatch(Channel(hello, self.args.config), request | {"wait": 0}, lambda why: _stop(child, why))
            status = _supervise(child, opening, claims[0]["fence"])
            watch.stop()
            if status < 0:  # a script that a signal has ended leaves its present step running
                os.read(survivors, 1)
            was_held = _release(channel, {claim["key"] for claim in claims}) and not watch.has_seen_loss
        return _SIGNALLED - status if status < 0 else status or int(not was_held)

    def _hello(self) -> Json:
        """Describe the lock's session, which works where its caller does."""
        hello = environment.launch()
        if self.channel.hello.get("session"):
            hello["workspace"] = self.channel.call("address")["workspace"]
        name = f"lock-{ids.short(ids.mint())}"
        return hello | {"script": name, "harness": "lock", "pid": os.getpid(), "ephemeral": True}


def _run_when_opened(gate: int, command: list[str]) -> NoReturn:
    """Become the command once the fence comes through the gate. If that closes first, nothing was claimed."""
    import signal

    try:
        if fence := os.read(gate, 64).decode():
            for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores, and the command would inherit
                signal.signal(number, signal.SIG_DFL)
            os.execvpe(command[0], command, os.environ | {"ROGER_WILCO_FENCE": fence})
    except OSError as error:
        terminal.say_to_stderr(f"roger: Cannot run {command[0]}: {error.strerror}.")
        os._exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN)
    finally:
        os._exit(_CANNOT_RUN)


def _supervise(child: int, opening: BinaryIO, fence: int) -> int:
    """Start the command, pass signals on to it, and return its exit status, or minus the signal that ended it."""
    import signal
    from contextlib import suppress

    def pass_on(number: int, _: object) -> None:
        if not (number in (signal.SIGINT, signal.SIGQUIT) and _is_in_foreground()):  # the terminal has sent those
            with suppress(ProcessLookupError):
                os.kill(child, number)

    numbers = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
    handlers = {number: signal.signal(number, pass_on) for number in numbers}
    opening.write(str(fence).encode())
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    for number, handler in handlers.items():
        signal.signal(number, handler)
    return status


def _stop(child: int, why: str) -> None:
    import signal
    from contextlib import suppress

    terminal.say_to_stderr(f"roger: Stopping the command. {why}")
    with suppress(ProcessLookupError):
        os.kill(child, signal.SIGTERM)


def _is_in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as tty:
            return os.tcgetpgrp(tty.fileno()) == os.getpgrp()
    except OSError:
        return False


def _release(channel: Channel, keys: set[str]) -> bool:
    """Free the claims before the next command asks for them. Return False if one was lost on the way."""
    try:
        lost = keys.difference(channel.call("release", {"all": True})["released"])
    except RogerError as error:
        terminal.say_to_stderr(f"roger: The lock is freed once the fleet can be reached. {error.message}")
        return True
    for key in sorted(lost):
        terminal.say_to_stderr(f"roger: The claim {key} was lost while the command ran.")
    return not lost
