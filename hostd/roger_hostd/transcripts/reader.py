"""Defines a transcript reader, which knows the records of its format that the model really received."""

import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

Record = dict[str, Any]


class Row(NamedTuple):
    """A place in a database's order."""

    position: int
    id: str


class Reading(NamedTuple):
    records: list[Record]
    reached: Row  # the first that may yet change, where the next reading starts
    from_start: bool  # it was given no row to start from, or that one has gone


@dataclass(frozen=True)
class Reader:
    texts: Callable[[Record, str], Iterator[str]]
    """The texts in a record that this session's model received. The record may have any shape."""
    layout: str | None = None
    """Where a session's file is, under the harness's folder of transcripts: a glob with {session} in it."""
    owner: Callable[[Record], object] | None = None
    """Whose file this is, by its first record; for formats whose other records do not say."""
    file_name: str | None = None
    """Whose file it is if `owner` gives None: a glob with {session} in it."""
    verdict: Callable[[Record], bool | None] | None = None
    """Whether a record shows the texts before it to be answered, or taken back; for formats that save them first."""
    rows: Callable[[sqlite3.Connection, str, Row | None], Reading] | None = None
    """A session's records from a row on; for formats that are a SQLite database, and not JSON Lines."""


def at(value: Any, *path: str) -> Any:
    """Return what lies under these keys, or None if the value has another shape."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def text_blocks(content: Any, *kinds: str) -> Iterator[str]:
    """Yield the text of content in the usual shape: a string, or a list of typed blocks."""
    if isinstance(content, str):
        yield content
    for block in items(content):
        if at(block, "type") in kinds and isinstance(at(block, "text"), str):
            yield block["text"]
