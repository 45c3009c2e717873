"""Writing to a terminal. Whatever another session wrote passes through `safe` or `quoted` first."""

from __future__ import annotations

import json
import sys

from roger_contract.errors import RogerError

_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_VISIBLE = {code: repr(chr(code))[1:-1] for code in _CONTROLS}


def safe(text: object) -> str:
    """One line, with no escape sequence in it."""
    return str(text).translate(_VISIBLE)


def quoted(body: str) -> list[str]:
    """Marked, so that no line of it can pass for ours, or for an envelope."""
    return ["  > " + safe(line.removesuffix("\r").expandtabs(4)) for line in body.removesuffix("\n").split("\n")]


def table(header: list[str], rows: list[list[object]]) -> list[str]:
    """Columns that are empty throughout are left out."""
    cells = [header, *([safe("" if cell is None else cell) for cell in row] for row in rows)]
    widths = {i: max(len(row[i]) for row in cells) for i in range(len(header)) if any(row[i] for row in cells[1:])}
    return ["  ".join(row[i].ljust(width) for i, width in widths.items()).rstrip() for row in cells]


def say(*lines: str) -> None:
    # Always UTF-8: an envelope must come out byte for byte, whatever the locale.
    sys.stdout.buffer.write("".join(line + "\n" for line in lines).encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def say_json(value: object) -> None:
    say(json.dumps(value, ensure_ascii=False).translate({code: f"\\u{code:04x}" for code in _CONTROLS}))


def aside(*lines: str) -> None:
    for line in lines:
        print(safe(line), file=sys.stderr, flush=True)


def report(error: RogerError, *, as_json: bool) -> None:
    if as_json:
        say_json(error.to_wire())
    else:
        first, *rest = error.message.split("\n") if error.status >= 500 else [error.message]  # may quote a log
        aside(f"roger: {first} ({error.code})", *rest)
