"""Formats the files that came with a message."""

from __future__ import annotations

from roger_contract import limits
from roger_wilco.commands.terminal import safe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json


def listed(message: Json) -> list[str]:
    return [safe(f"  attached {f['name']!r}, {size(f['size'])}{_place(f)}") for f in message.get("attachments", [])]


def size(count: int) -> str:
    if count < limits.KIB:
        return f"{count} B"
    return f"{count / limits.KIB:.0f} KiB" if count < limits.MIB else f"{count / limits.MIB:.1f} MiB"


def _place(file: Json) -> str:
    place = file.get("path") or file.get("problem") or (file.get("removed") and "removed: it is no longer kept")
    return f": {place}" if place else ""
