"""Edits JSON, which may have comments and trailing commas, by splicing its text.

Comments are blanked in a copy of the same length, so that `json` does the parsing and its positions hold.
"""

import json
import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*[\s\S]*?\*/)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{,]\s*,|(,)(?=\s*[\]}}])")
_GAP = re.compile(r"[\s:,]*")
_DECODER = json.JSONDecoder()

KeyPath = tuple[str | int, ...]


@dataclass
class _Member:
    key: str | int
    start: int  # of its key, in an object
    value: int
    end: int


def parse(text: str) -> dict[str, Any]:
    plain = _plain(text)
    try:
        values = json.loads(plain) if plain.strip() else {}
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        raise ValueError(f"is not valid JSON: {problem}, at line {error.lineno}, column {error.colno}") from None
    except (RecursionError, ValueError):
        raise ValueError("is not valid JSON: a value is too long, or nested too deeply") from None
    if not isinstance(values, dict):
        raise ValueError("should hold one JSON object, in braces")
    return values


def is_strict(text: str, *, but_for_comments: bool = False) -> bool:
    return _plain(text) == (_blanked(_COMMENT, text) if but_for_comments else text)


def rewrite(text: str, new: dict[str, Any], newline: str) -> str:
    if not _plain(text).strip():
        text = (text + newline if text.strip() and not text.endswith("\n") else text) + "{}" + newline
    document = _Document(text, newline)
    document.change((), parse(text), new)
    return document.text


class _Document:
    def __init__(self, text: str, newline: str) -> None:
        self.text, self._plain, self._newline = text, _plain(text), newline
        indented = re.search(r'^([ \t]+)"', self._plain, re.MULTILINE)
        self._unit = indented[1] if indented else "  "

    def change(self, path: KeyPath, old: Any, new: Any) -> None:
        if same(old, new):
            return
        if isinstance(old, dict) and isinstance(new, dict):
            # Additions come first, while there is still a neighbour to take the layout from.
            for key in new:
                if key in old:
                    self.change((*path, key), old[key], new[key])
                else:
                    self._append(path, key, new[key])
            for key in old.keys() - new.keys():
                self._remove(path, key)
        elif isinstance(old, list) and isinstance(new, list):
            self._change_list(path, old, new)
        else:
            member = self._member(path)
            self._replace(member.value, member.end, self._render(new, self._indent_at(member.start), multiline=False))

    def _change_list(self, path: KeyPath, old: list[Any], new: list[Any]) -> None:
        before, after = ([json.dumps(item, sort_keys=True) for item in items] for items in (old, new))
        steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
        if any(end < len(old) and to - since > end - start for _, start, end, since, to in steps):
            steps = [("replace", 0, len(old), 0, len(new))]  # items can be added only at the end
        for _, start, end, since, to in reversed(steps):
            paired = min(end - start, to - since)
            for item in new[since + paired : to]:
                self._append(path, None, item)
            for index in reversed(range(start + paired, end)):
                self._remove(path, index)
            for offset in range(paired):
                self.change((*path, start + offset), old[start + offset], new[since + offset])

    def _append(self, path: KeyPath, key: str | None, value: Any) -> None:
        opening, members, closing = self._container(path)
        outer = self._indent_at(opening)
        if members:
            multiline = "\n" in self.text[opening : members[-1].start]
            indent = self._indent_at(members[-1].start)
        else:
            multiline = not path or "\n" in self._plain.strip()
            indent = outer + self._unit
        entry = ("" if key is None else json.dumps(key) + ": ") + self._render(value, indent, multiline=multiline)
        last = members[-1].end if members else opening + 1
        has_comma = self._comma(last, closing) is not None
        tail = self.text[last:closing]
        at = last + len(tail.rstrip())  # after the last member's comment
        if "//" in tail:  # whose own trailing blanks stay with it
            at += len(re.split(r"[\r\n]", self.text[at:closing])[0])
        lead = self._newline + indent if multiline or "//" in tail else " " if members else ""
        close = self._newline + outer if multiline and not members and "\n" not in self.text[at:closing] else ""
        self._splice(at, at, lead + entry + ("," if has_comma else "") + close)
        if members and not has_comma:
            self._splice(last, last, ",")

    def _remove(self, path: KeyPath, key: str | int) -> None:
        opening, members, closing = self._container(path)
        index = members.index(member := self._member((*path, key)))
        previous = members[index - 1].end if index else opening + 1
        following = members[index + 1].start if index + 1 < len(members) else closing
        own_comma, earlier_comma = self._comma(member.end, following), self._comma(previous, member.start)
        start, end = previous + len(self.text[previous : member.start].rstrip()), member.end
        if "//" in self.text[previous:start]:  # what follows must not slide into that comment
            start += len(re.split(r"[\r\n]", self.text[start : member.start])[0])
            if not re.match(r"[ \t,]*[\r\n]", self.text[end:]):
                start = member.start
        if own_comma is not None:
            self._splice(own_comma, own_comma + 1, "")
        self._replace(start, end, "")
        if own_comma is None and earlier_comma is not None:
            self._splice(earlier_comma, earlier_comma + 1, "")
        opening, members, closing = self._container(path)
        if not self.text[opening + 1 : closing].strip():
            self._splice(opening + 1, closing, "")

    def _container(self, path: KeyPath) -> tuple[int, list[_Member], int]:
        """Return where an object or list opens, its members, and where it closes."""
        opening = self._member(path).value if path else self._skip(0)
        members: list[_Member] = []
        at = self._skip(opening + 1)
        while self._plain[at] not in "]}":
            key, value = len(members), at
            if self._plain[opening] == "{":
                key, value = _DECODER.raw_decode(self._plain, at)
                value = self._skip(value)
            members.append(_Member(key, at, value, _DECODER.raw_decode(self._plain, value)[1]))
            at = self._skip(members[-1].end)
        return opening, members, at

    def _member(self, path: KeyPath) -> _Member:
        member, *repeats = (member for member in self._container(path[:-1])[1] if member.key == path[-1])
        if repeats:
            line = self.text.count("\n", 0, repeats[0].start) + 1
            raise ValueError(f"sets {path[-1]} a second time, at line {line}")
        return member

    def _skip(self, at: int) -> int:
        gap = _GAP.match(self._plain, at)
        return gap.end() if gap else at

    def _comma(self, start: int, end: int) -> int | None:
        found = _blanked(_COMMENT, self.text[start:end]).find(",")
        return start + found if found >= 0 else None

    def _indent_at(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _render(self, value: Any, indent: str, *, multiline: bool) -> str:
        text = json.dumps(value, indent=self._unit if multiline else None, ensure_ascii=False)
        return text.replace("\n", self._newline + indent)

    def _replace(self, start: int, end: int, text: str) -> None:
        """Replace a span, and keep the comments that were in it."""
        comments = [found[1] for found in _COMMENT.finditer(self.text, start, end) if found[1]]
        if comments:
            line = self._newline + self._indent_at(end)
            is_line_over = not text and self.text[end:].lstrip(" \t").startswith(("\r", "\n"))
            text = "".join(line + comment for comment in comments) + ("" if is_line_over else line) + text
        self._splice(start, end, text)

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]
        self._plain = _plain(self.text)


def same(one: Any, other: Any) -> bool:
    """Compare two values as JSON. Unlike ==, this tells true from 1, and holds for NaN."""
    return one is other or json.dumps(one, sort_keys=True, default=str) == json.dumps(
        other, sort_keys=True, default=str
    )


def _plain(text: str) -> str:
    return _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0], text)
