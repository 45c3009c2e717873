"""Entity references: `[[Meteor Shower]]`, and `[[153:Meteor Shower]]`, which also sets its metadata.

Text that only looks like one is passed over and is never an error: bodies are full of shell tests,
character classes and nested arrays.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

from roger_contract import limits

ID = re.compile(r"ent_[0-9a-f]{32}")

# No bracket may stand inside, so that no character is read twice, however hostile the text.
_BRACKETED = re.compile(r"\[\[([^\[\]\x00-\x08\n-\x1f]+)\]\]")
_NUMBERED = re.compile(r"([0-9]+):(.*)", re.DOTALL)


class Reference(NamedTuple):
    label: str
    type: int | None


def canonical(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", unicodedata.normalize("NFD", label).casefold()).split())


def entity_id(namespace: str, label: str) -> str:
    return "ent_" + hashlib.sha256(f"{namespace}\n{canonical(label)}".encode()).hexdigest()[:32]


def reference(inside: str) -> Reference | None:
    """Read what stands between the brackets."""
    if not inside or inside[0].isspace() or inside[0] == ":":  # [[ -f x ]] and [[:alpha:]]
        return None
    number = None
    if found := _NUMBERED.fullmatch(inside):
        if len(found[1]) > 3 or int(found[1]) > 255:
            return None
        number, inside = int(found[1]), found[2]
    label = " ".join(inside.split())
    return Reference(label, number) if 0 < len(label) <= limits.NAME_CHARS else None


def references(value: Any) -> Iterator[Reference]:
    """Find every reference in a text, or in the strings of a JSON value, in the order written."""
    if isinstance(value, str):
        if "[[" in value:
            yield from filter(None, map(reference, _BRACKETED.findall(value)))
    elif isinstance(value, dict):
        yield from references(list(value.items()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from references(item)
