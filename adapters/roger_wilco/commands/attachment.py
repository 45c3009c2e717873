"""`roger attachment`."""

from __future__ import annotations

import os
import sys

from roger_contract.errors import RogerError
from roger_wilco.commands import arguments, terminal
from roger_wilco.commands.command import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json


class Attachment(Command):
    def extend(self, parser: arguments.Parser) -> None:
        text = "Save it as this file, or with - print it. The default is to print the path of this host's copy."
        parser.add_argument("--out", metavar="FILE", help=text)

    def perform(self, params: Json) -> int:
        out = self.args.out
        if out is not None and (not os.path.basename(out) or os.path.isdir(out)):
            raise RogerError("validation_failed", f"--out: {out!r} is no file's name. A sender never chooses that.")
        if out == "-" and (self.args.json or os.isatty(1)):
            raise RogerError("validation_failed", "--out: with -, the bytes go to a pipe or a file, and alone.")
        file = self.channel.call("attachment", params)
        if out:
            _save(file["path"], out)
        if self.args.json:
            terminal.say_json(file | {"path": os.path.abspath(out) if out else file["path"]})
        elif not out:
            terminal.say(file["path"])
        return 0


def _save(copy: str, out: str) -> None:
    """Write the file. It is the command that does, and not the daemon, so that a harness's sandbox applies."""
    import shutil

    try:
        with open(copy, "rb") as source:
            if out == "-":
                shutil.copyfileobj(source, sys.stdout.buffer)
                sys.stdout.buffer.flush()
            elif _is_stream(out):
                with open(out, "ab") as target:
                    shutil.copyfileobj(source, target)
            else:
                _replace(copy, os.path.realpath(out))
    except BrokenPipeError:
        raise
    except OSError as error:
        import errno

        code = "disk_full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "validation_failed"
        raise RogerError(code, f"--out: cannot write {out!r}: {error.strerror}.") from None


def _is_stream(path: str) -> bool:
    """Tell whether this is a device, a pipe or an open descriptor. What stands behind one must not be replaced."""
    return path.startswith(("/dev/std", "/dev/fd/", "/proc/")) or (os.path.exists(path) and not os.path.isfile(path))


def _replace(copy: str, path: str) -> None:
    """Put a whole file at this path, or leave what is there."""
    import shutil

    unfinished = os.path.join(os.path.dirname(path), f".roger-{os.urandom(8).hex()}")
    try:
        shutil.copyfile(copy, unfinished)
        if os.path.exists(path):
            shutil.copymode(path, unfinished)
        os.replace(unfinished, path)
    finally:
        if os.path.exists(unfinished):
            os.unlink(unfinished)
