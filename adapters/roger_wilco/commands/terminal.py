"""Writing to a terminal. Whatever another session wrote passes through `safe` or `quoted` first."""

from __future__ import annotations

import json
import os
import sys

from roger_contract.errors import RogerError

_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_VISIBLE = {code: repr(chr(code))[1:-1] for code in _CONTROLS}
_FREE_TEXT = {
    "NAME",
    "FOLDER",
    "BRANCH",
    "NOTE",
    "SUBJECT",
    "PROGRESS",
    "TOPIC",
    "TEXT",
    "CLAIM",
    "SESSIONS",
    "MEMBERS",
}
_NARROWEST = 16


def safe(text: object) -> str:
    """Return the text as one line, with its control characters spelt out."""
    return str(text).translate(_VISIBLE)


def quoted(body: str) -> list[str]:
    """Return a body's lines, marked so that none can pass for ours, or for an envelope."""
    return ["  > " + safe(line.removesuffix("\r").expandtabs(4)) for line in body.removesuffix("\n").split("\n")]


def size() -> tuple[int, int]:
    """Return the terminal's columns and rows. Output that goes to a program is never cut."""
    try:
        columns, rows = os.get_terminal_size(sys.stdout.fileno())
    except (OSError, ValueError):
        columns = rows = 0
    return columns or sys.maxsize, rows or sys.maxsize


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def clip(text: str, columns: int) -> str:
    if width(text) <= columns:
        return text
    text = text[: columns - 1]
    while width(text) >= columns:
        text = text[:-1]
    return text + "…"


def table(header: list[str], rows: list[list[object]], optional: tuple[str, ...] = ()) -> list[str]:
    """Lay out a table, without its empty columns.

    To fit a terminal, free text is cut, and then the `optional` columns go, in their order.
    """
    cells = [header, *([safe("" if cell is None else cell) for cell in row] for row in rows)]
    wanted = {i: max(width(row[i]) for row in cells) for i in range(len(header)) if any(row[i] for row in cells[1:])}
    columns = size()[0]

    def excess(widths: dict[int, int]) -> int:
        return sum(widths.values()) + 2 * (len(widths) - 1) - columns

    least = {i: min(wide, _NARROWEST) if header[i] in _FREE_TEXT else wide for i, wide in wanted.items()}
    for name in optional:
        if excess(least) > 0:
            least.pop(header.index(name), None)
    widths = {i: wanted[i] for i in least}
    while excess(widths) > 0 and (shrinkable := [i for i in widths if widths[i] > least[i]]):
        widths[max(shrinkable, key=widths.__getitem__)] -= 1
    padded = ([(cut := clip(row[i], w)) + " " * (w - width(cut)) for i, w in widths.items()] for row in cells)
    first, *rest = (clip("  ".join(row).rstrip(), columns) for row in padded)
    is_styled = columns < sys.maxsize and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return [f"\x1b[1m{first}\x1b[0m" if is_styled else first, *rest]


def write(text: str) -> None:
    # Always UTF-8: an envelope must come out byte for byte, whatever the locale.
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def say(*lines: str) -> None:
    write("".join(line + "\n" for line in lines))


def say_json(value: object) -> None:
    say(json.dumps(value, ensure_ascii=False).translate({code: f"\\u{code:04x}" for code in _CONTROLS}))


def say_to_stderr(*lines: str) -> None:
    for line in lines:
        print(safe(line), file=sys.stderr, flush=True)


def report(error: RogerError, *, as_json: bool) -> None:
    if as_json:
        say_json(error.to_wire())
    else:
        first, *rest = error.message.split("\n") if error.status >= 500 else [error.message]  # may quote a log
        say_to_stderr(f"roger: {first} ({error.code})", *rest)
        details = error.details or {}
        if mail := details.get("question") or details.get("interruption"):  # it has ended a wait for a claim
            say_to_stderr(f"{mail['fromAddress']} wrote:", *quoted(mail["body"]))
