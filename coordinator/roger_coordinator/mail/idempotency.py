"""Records which IDs and idempotency keys have been decided, which is what makes a retry safe."""

import json
from dataclasses import dataclass
from typing import Any

from roger_contract.errors import RogerError
from roger_contract.models.sending import Refusal, Sent
from roger_coordinator.db.database import Tx, columns
from roger_coordinator.tracking import messages

# A notice has no row in sends, but its ID is taken all the same.
_LOAD = """
    SELECT id::text, sender, NULL, ''::bytea, id::text, NULL::jsonb, NULL::jsonb FROM messages WHERE id = ANY($1)
    UNION ALL
    SELECT id::text, sender, key, fingerprint, message_id::text, refused, error FROM sends WHERE id = ANY($1)
    UNION ALL
    SELECT id::text, sender, key, fingerprint, message_id::text, refused, error
    FROM unnest($2::text[], $3::text[]) AS k(sender, key) JOIN sends USING (sender, key)
"""
_INSERT = """
    INSERT INTO sends (id, sender, key, fingerprint, message_id, refused, error, cancelled)
    SELECT id, sender, key, fingerprint, message_id, refused::jsonb, error::jsonb, cancelled
    FROM unnest($1::new_send[])
"""


@dataclass
class SendRecord:
    """A row of `sends`."""

    id: str
    sender: str
    key: str | None
    fingerprint: bytes  # of its content
    message_id: str  # differs from `id` if it repeats an earlier send
    refused: list[dict[str, Any]] | None = None  # the recipients that a broadcast or a post did not reach
    error: dict[str, Any] | None = None
    cancelled: str | None = None


class SendRecords:
    """The records that share an ID or a key with a batch, and those that the batch adds."""

    def __init__(self, tx: Tx, records: list[SendRecord]) -> None:
        self._tx = tx
        self._by_id = {record.id: record for record in records}
        self._by_key = {(record.sender, record.key): record for record in records if record.key}
        self._new: list[SendRecord] = []

    @classmethod
    async def load(cls, tx: Tx, wanted: list[SendRecord]) -> "SendRecords":
        """Load them, once the inboxes are locked. A duplicate that slips past breaks an index, and is run again."""
        keys = [(record.sender, record.key) for record in wanted if record.key]
        rows = await tx.db.fetch(_LOAD, [record.id for record in wanted], *columns(keys, 2))
        return cls(tx, [SendRecord(*row) for row in rows])

    def find_earlier(self, record: SendRecord) -> SendRecord | None:
        """Return the record of the send that this one repeats. Raises if its ID or key was used for other content."""
        found = self._by_id.get(record.id) or self._by_key.get((record.sender, record.key or ""))
        if found and (found.sender, found.fingerprint) != (record.sender, record.fingerprint):
            what = f"ID {record.id}" if found.id == record.id else f"key {record.key!r}"
            raise RogerError(
                "key_conflict",
                f"The {what} was used for another message, {found.message_id}. Use a new one for new content.",
            )
        return found

    def add(self, record: SendRecord) -> None:
        """Record a decision, unless its ID has one already."""
        if record.id in self._by_id:
            return
        if record.error or record.cancelled or (record.sender, record.key) in self._by_key:
            record.key = None  # a refusal leaves its key free, and a repeat does not take it over
        self._by_id[record.id] = record
        if record.key:
            self._by_key[record.sender, record.key] = record
        self._new.append(record)

    async def flush(self) -> None:
        rows = [
            (r.id, r.sender, r.key, r.fingerprint, r.message_id, _json(r.refused), _json(r.error), r.cancelled)
            for r in self._new
        ]
        if rows:
            await self._tx.db.execute(_INSERT, rows)


async def as_sent(tx: Tx, earlier: SendRecord) -> Sent:
    """Answer a retry with the first send, as it stands now."""
    status = await messages.status_of(tx, earlier.message_id)
    sent = Sent(id=status.id, state=status.state, task=status.task, repeat=True)
    recipients = [delivery.to for delivery in status.deliveries]
    if earlier.refused is None:
        sent.to = (status.task and (status.task.queue or status.task.owner)) or next(iter(recipients), None)
    else:
        sent.refused = [Refusal(**refusal) for refusal in earlier.refused]
        missed = {refusal.to for refusal in sent.refused}
        sent.sent = [to for to in recipients if to not in missed]
    return sent


def _json(value: object) -> str | None:
    """Encode as text, because asyncpg would take a list inside an array of jsonb for another dimension."""
    return None if value is None else json.dumps(value)
