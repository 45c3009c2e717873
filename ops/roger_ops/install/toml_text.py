"""Edits TOML with tomlkit, and keeps the comments that it would lose."""

import tomllib
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from roger_ops.install.json_text import same


def parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("is not valid TOML: a value is nested too deeply") from None
    except ValueError as error:
        with suppress(TOMLKitError, RecursionError):  # Codex also reads TOML 1.1, which only tomlkit knows
            return tomlkit.parse(text).unwrap()
        raise ValueError(f"is not valid TOML: {error}") from None


def rewrite(text: str, new: dict[str, Any], newline: str) -> str:
    is_uniform = text.count("\n") == text.count(newline)
    plain = text.replace(newline, "\n") if is_uniform else text
    changed = _appended(plain, new) or _edited(plain, new)
    return changed.replace("\n", newline) if is_uniform else changed


def _appended(text: str, new: dict[str, Any]) -> str | None:
    """Add new tables at the end, if that is all there is to do. tomlkit would part a table from its comment."""
    gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
    longer = text + gap + tomlkit.dumps(_additions(parse(text), new))
    with suppress(ValueError):
        if same(tomllib.loads(longer), new):
            return longer
    return None


def _additions(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _additions(old[key], value) if key in old else value
        for key, value in new.items()
        if key not in old or (isinstance(old[key], dict) and isinstance(value, dict) and not same(old[key], value))
    }


def _edited(text: str, new: dict[str, Any]) -> str:
    try:
        document = tomlkit.parse(text)
        _change(document, parse(text), new)
        edited = tomlkit.dumps(document)
    except TOMLKitError as error:
        raise ValueError(f"has a form that cannot be edited safely: {error}") from None
    kept = _with_comments(text, edited)
    return kept[:-1] if kept.endswith("\n\n") and not text.endswith("\n\n") else kept


def _change(table: Any, old: dict[str, Any], new: dict[str, Any]) -> None:
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if key in old and same(old[key], value):
            continue
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            _change(table[key], old[key], value)
        elif isinstance(value, dict) and isinstance(table, InlineTable):
            table[key] = tomlkit.inline_table()
            _change(table[key], {}, value)
        else:
            table[key] = value


def _with_comments(before: str, after: str) -> str:
    """Put back the comments that went with a removed table: to tomlkit, each belongs to the table above it."""
    old, new = (text.replace("\n", "\n\0").split("\0") for text in (before, after))
    lines = []
    for step, start, end, since, to in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if step != "equal":
            prose = [line for line in old[start:end] if line.lstrip()[:1] in ("#", "") and line not in new[since:to]]
            first = next((index for index, line in enumerate(prose) if line.strip()), len(prose))
            lines += prose[first:]
        lines += new[since:to]
    return "".join(lines)
