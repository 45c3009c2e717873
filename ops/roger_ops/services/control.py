"""Runs `systemctl` and `launchctl`."""

import shlex
import subprocess

from roger_contract.errors import RogerError


def call(command: list[str], advice: str) -> None:
    if (errors := _error_output(command)) is not None:
        quote = "".join(f"\n    {line}" for line in errors.strip().splitlines()[-6:])
        raise RogerError("unavailable", f"`{shlex.join(command)}` failed. {advice}{quote}")


def succeeds(command: list[str]) -> bool:
    return _error_output(command) is None


def _error_output(command: list[str]) -> str | None:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    return done.stderr or done.stdout if done.returncode else None
