"""Runs a harness's own program to ask it something, and gives up if it hangs."""

import json
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any

Json = dict[str, Any]

TIMEOUT_SECONDS = 20.0
_EXIT_SECONDS = 2


class NoAnswer(Exception):
    """The program hung, failed, or gave an answer that makes no sense. The text says which."""


def output(argv: Sequence[str]) -> str:
    """Run a command to a successful end, and return what it printed."""
    with _running(argv) as (process, deadline):
        assert process.stdin
        process.stdin.close()
        printed = b"\n".join(_lines(process, deadline)).decode(errors="replace")
        if process.wait(max(deadline - time.monotonic(), 0)):
            raise NoAnswer(f"exited with status {process.returncode}")
        return printed


def answer(argv: Sequence[str], requests: Sequence[Json], is_answer: Callable[[Json], bool]) -> Json:
    """Send requests to a program that speaks JSON lines, and return the first record that `is_answer` accepts."""
    with _running(argv) as (process, deadline):
        assert process.stdin
        with suppress(BrokenPipeError):  # it has exited, which the end of its output shows
            process.stdin.write(b"".join(json.dumps(request).encode() + b"\n" for request in requests))
        for line in _lines(process, deadline):
            with suppress(ValueError):  # a wrapper script may print a banner
                if isinstance(record := json.loads(line), dict) and is_answer(record):
                    return record
        raise NoAnswer("ended without an answer")


@contextmanager
def _running(argv: Sequence[str]) -> Iterator[tuple[subprocess.Popen[bytes], float]]:
    """Start a program in a process group of its own, which ends with the block. Yields it and its deadline."""
    name = " ".join([os.path.basename(argv[0]), *argv[1:2]])
    with tempfile.TemporaryFile() as errors:
        try:
            pipe = subprocess.PIPE
            process = subprocess.Popen(argv, 0, stdin=pipe, stdout=pipe, stderr=errors, start_new_session=True)
        except OSError as error:
            raise NoAnswer(f"`{name}` cannot be run: {error.strerror}.") from None
        with process:
            try:
                yield process, time.monotonic() + TIMEOUT_SECONDS
                _let_exit(process)
            except (TimeoutError, subprocess.TimeoutExpired):
                raise NoAnswer(f"`{name}` did not answer in {TIMEOUT_SECONDS:g} s.") from None
            except NoAnswer as error:
                raise NoAnswer(f"`{name}` {error}{_last_line(errors)}.") from None
            finally:
                with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies
                    os.killpg(process.pid, signal.SIGKILL)


def _lines(process: subprocess.Popen[bytes], deadline: float) -> Iterator[bytes]:
    assert process.stdout
    partial = b""
    while (left := deadline - time.monotonic()) > 0 and select.select([process.stdout], [], [], left)[0]:
        if not (chunk := process.stdout.read(1 << 16)):
            yield partial
            return
        *lines, partial = (partial + chunk).split(b"\n")
        yield from lines
    raise TimeoutError


def _let_exit(process: subprocess.Popen[bytes]) -> None:
    """End its input, and give it a moment to remove its lock files."""
    assert process.stdin
    process.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_EXIT_SECONDS)


def _last_line(errors: IO[bytes]) -> str:
    errors.seek(0)
    lines = errors.read().decode(errors="replace").strip().splitlines()
    return f": {lines[-1].strip()[:200].rstrip('.')}" if lines else ""
