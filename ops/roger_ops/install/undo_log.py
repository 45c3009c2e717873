"""Records what uninstalling cannot tell from the settings alone, in a small file beside them.

Taking our entries out does not bring back an empty `"hooks": { }`, or the absence of a file. So an install
records how the result of taking them out differs from the original. That is no backup: a copy would hold the
user's keys, and would be out of date at their next edit.
"""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field
from difflib import SequenceMatcher

from pydantic import TypeAdapter

FILE = ".roger-wilco-undo.json"

Patch = list[tuple[int, int, str]]


@dataclass
class UndoLog:
    originals: dict[str, tuple[str, Patch | None]] = field(default_factory=dict)
    """For each file, the digest of its text without our entries, and what makes that the original. None: no file."""
    folders: list[str] = field(default_factory=list)
    """The folders that we made, relative to the harness's own."""
    skill: str | None = None
    """The digest of the copy of the skill that we wrote."""

    @classmethod
    def decode(cls, raw: bytes | None) -> "UndoLog":
        try:
            return TypeAdapter(cls).validate_json(raw or b"{}")
        except ValueError:  # uninstalling works without it, if less exactly
            return cls()

    def encode(self) -> bytes | None:
        return None if self == UndoLog() else json.dumps(asdict(self), sort_keys=True).encode() + b"\n"

    def record(self, name: str, stripped: str, original: str | None) -> None:
        """Remember how to get from `stripped`, a file's text without our entries, back to its original."""
        self.originals.pop(name, None)
        if stripped != original:
            self.originals[name] = digest(stripped.encode()), None if original is None else _patch(stripped, original)

    def restore(self, name: str, stripped: str) -> str | None:
        """Return the original text, or None for no file. If the user has edited it since, return `stripped`."""
        recorded, patch = self.originals.get(name, ("", None))
        if recorded != digest(stripped.encode()):
            return stripped
        if patch is None:
            return None
        for start, end, text in reversed(patch):
            stripped = stripped[:start] + text + stripped[end:]
        return stripped


def digest(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()


def _patch(source: str, target: str) -> Patch:
    """Diff only what lies between the common ends: Claude Code's state runs to megabytes."""
    head = _common_prefix_length(source, target)
    tail = _common_prefix_length(source[head:][::-1], target[head:][::-1])
    old, new = (re.findall(r"\w+|\s+|.", text[head : len(text) - tail]) for text in (source, target))
    return [
        (head + len("".join(old[:start])), head + len("".join(old[:end])), "".join(new[since:to]))
        for step, start, end, since, to in SequenceMatcher(None, old, new).get_opcodes()
        if step != "equal"
    ]


def _common_prefix_length(one: str, other: str) -> int:
    shorter = min(len(one), len(other))
    return next((index for index in range(shorter) if one[index] != other[index]), shorter)
