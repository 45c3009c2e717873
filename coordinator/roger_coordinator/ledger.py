"""The memory of which IDs and keys have been decided, which is what makes a retry safe."""

import json
from dataclasses import dataclass
from typing import Any

from roger_contract.errors import RogerError
from roger_coordinator.database import Tx, columns


@dataclass
class Entry:
    id: str
    sender: str
    key: str | None
    fingerprint: bytes
    message_id: str
    refused: list[dict[str, Any]] | None = None
    error: dict[str, Any] | None = None
    cancelled: str | None = None


class Ledger:
    def __init__(self, entries: list[Entry]) -> None:
        self._by_id = {entry.id: entry for entry in entries}
        self._by_key = {(entry.sender, entry.key): entry for entry in entries if entry.key}
        self._new: list[Entry] = []

    @classmethod
    async def load(cls, tx: Tx, wanted: list[Entry]) -> "Ledger":
        """Call this after locking inboxes. A twin that slips past anyway breaks a key, and is run again."""
        keys = [(entry.sender, entry.key) for entry in wanted if entry.key]
        rows = await tx.db.fetch("SELECT * FROM decided($1, $2, $3)", [entry.id for entry in wanted], *columns(keys, 2))
        return cls([Entry(*row) for row in rows])

    def earlier(self, entry: Entry) -> Entry | None:
        """The decision that this send repeats."""
        found = self._by_id.get(entry.id) or self._by_key.get((entry.sender, entry.key or ""))
        if found and (found.sender, found.fingerprint) != (entry.sender, entry.fingerprint):
            what = f"ID {entry.id}" if found.id == entry.id else f"key {entry.key!r}"
            raise RogerError(
                "key_conflict",
                f"The {what} was used for another message, {found.message_id}. Use a new one for new content.",
            )
        return found

    def record(self, entry: Entry) -> None:
        if entry.id in self._by_id:
            return
        if entry.error or entry.cancelled or (entry.sender, entry.key) in self._by_key:
            entry.key = None  # a refusal leaves its key free, and a repeat does not take it over
        self._by_id[entry.id] = entry
        if entry.key:
            self._by_key[entry.sender, entry.key] = entry
        self._new.append(entry)

    def new_rows(self) -> list[tuple[Any, ...]]:
        """They are written with the mail, in one statement."""
        return [
            (e.id, e.sender, e.key, e.fingerprint, e.message_id, _json(e.refused), _json(e.error), e.cancelled)
            for e in self._new
        ]


def _json(value: object) -> str | None:
    # As text: asyncpg would take a list inside an array of jsonb for another dimension.
    return None if value is None else json.dumps(value)
