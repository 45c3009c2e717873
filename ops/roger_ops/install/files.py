"""Reads and replaces a user's files, so that nothing about them changes but what was meant to."""

import codecs
import os
import stat
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from difflib import unified_diff

from roger_contract.errors import RogerError
from roger_hostd.machine import disk

_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True)
class Text:
    """A file's text, with the byte-order mark that it is to be written back with."""

    text: str
    bom: bytes = b""

    @classmethod
    def decode(cls, raw: bytes) -> "Text":
        bom = next((bom for bom in _BOMS if raw.startswith(bom)), b"")
        try:
            text = raw[len(bom) :].decode(_BOMS.get(bom, "utf-8"))
        except UnicodeDecodeError as error:
            line = raw.count(b"\n", 0, error.start + len(bom)) + 1
            raise ValueError(f"is not UTF-8: see line {line}") from None
        if "\0" in text:
            raise ValueError("is not UTF-8: it has null bytes")
        return cls(text, bom)

    @property
    def encoding(self) -> str:
        return _BOMS.get(self.bom, "utf-8")

    @property
    def newline(self) -> str:
        return "\r\n" if 2 * self.text.count("\r\n") > self.text.count("\n") else "\n"

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.encoding)


@dataclass(frozen=True)
class Change:
    """One file's content before and after. None stands for no file."""

    path: str
    before: bytes | None
    after: bytes | None

    @property
    def action(self) -> str:
        return "create" if self.before is None else "remove" if self.after is None else "change"

    def diff(self) -> list[str]:
        """Make a unified diff with no context, since the lines around ours may hold the user's keys."""
        old, new = (Text.decode(raw).text.splitlines() if raw else [] for raw in (self.before, self.after))
        names = (os.devnull if raw is None else self.path for raw in (self.before, self.after))
        return list(unified_diff(old, new, next(names), next(names), n=0, lineterm=""))


def read(path: str) -> bytes | None:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise RogerError("bad_config", f"{path} is not a file. Move it away, and run this again.")
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise RogerError("bad_config", f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: str) -> str:
    """Decode a file. One that is missing is empty."""
    return Text.decode(read(path) or b"").text


def missing_folders(path: str) -> list[str]:
    """List the folders that writing this file would make, innermost first."""
    folder = os.path.dirname(path)
    return [] if os.path.lexists(folder) else [folder, *missing_folders(folder)]


def check_writable(path: str) -> None:
    """Refuse a read-only file or folder. A rename would get past its mode, but whoever set that meant it."""
    real = os.path.realpath(path)
    folder = os.path.dirname([real, *missing_folders(real)][-1])
    for place in (real, folder):
        if os.path.exists(place) and not (os.access(place, os.W_OK) and os.stat(place).st_mode & 0o222):
            advice = "Make it writable, or make the changes that --dry-run shows wherever it comes from."
            raise RogerError("bad_config", f"{place} is read-only. {advice}")


def apply(changes: list[Change]) -> None:
    """Make all of the changes, or none."""
    done: list[Change] = []
    try:
        for change in changes:
            _compare_and_swap(change.path, change.before, change.after)
            done.append(change)
    except BaseException:
        for change in reversed(done):
            with suppress(RogerError):
                _compare_and_swap(change.path, change.after, change.before)
        raise


def _compare_and_swap(path: str, expected: bytes | None, content: bytes | None) -> None:
    real = os.path.realpath(path)  # a dotfile manager's link stays a link
    folder, temporary = os.path.dirname(real), None
    try:
        if content is not None:
            os.makedirs(folder, mode=0o700, exist_ok=True)
            descriptor, temporary = tempfile.mkstemp(dir=folder, prefix=".roger-")
            with open(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                _copy_permissions(real, descriptor)
                disk.sync(descriptor)
        if read(path) != expected:  # as late as can be: a running harness writes these files too
            raise RogerError("bad_config", f"Another program has just changed {path}. Run this again.")
        if temporary:
            os.replace(temporary, real)
        else:
            os.unlink(real)
        disk.sync_path(folder)
    except OSError as error:
        raise RogerError("bad_config", f"Cannot write {path}: {error.strerror}.") from None
    finally:
        if temporary:
            with suppress(FileNotFoundError):
                os.unlink(temporary)


def _copy_permissions(path: str, descriptor: int) -> None:
    with suppress(FileNotFoundError):
        status = os.stat(path)
        with suppress(PermissionError):
            os.fchown(descriptor, status.st_uid, status.st_gid)
        os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
