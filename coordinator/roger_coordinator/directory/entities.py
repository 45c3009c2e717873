"""Keeps entities, and the mentions that accepted writes make of them."""

from typing import Any

from roger_contract import entities
from roger_contract.errors import RogerError
from roger_contract.models.entities import Entity, EntityPage, EntityQuery, Mention, MentionKind
from roger_coordinator.db.database import Tx, columns

_APPLY = """
    WITH written AS (
        INSERT INTO entities SELECT * FROM unnest($1::text[], $2::text[], $3::smallint[])
        ON CONFLICT (id) DO UPDATE SET type = excluded.type WHERE excluded.type IS NOT NULL
    )
    INSERT INTO mentions (entity, kind, session, text, message_id)
    SELECT * FROM unnest($4::text[], $5::text[], $6::text[], $7::text[], $8::uuid[])
"""


class Mentions:
    """Collects a transaction's references in the order written, and applies them in the order of locks."""

    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self._entities: dict[str, tuple[str, str, int | None]] = {}
        self._mentions: list[tuple[Any, ...]] = []

    def add(self, kind: MentionKind, session: str, text: str, source: Any, message_id: str | None = None) -> None:
        mentioned = set()
        for label, number in entities.references(source):
            entity = entities.entity_id(self._tx.namespace, label)
            _, first_label, earlier = self._entities.get(entity, (entity, label, None))
            self._entities[entity] = (entity, first_label, earlier if number is None else number)
            mentioned.add(entity)
        self._mentions += [(entity, kind, session, text, message_id) for entity in mentioned]

    async def apply(self) -> None:
        if self._entities:
            written = sorted(self._entities.values())
            await self._tx.db.execute(_APPLY, *columns(written, 3), *columns(self._mentions, 5))


async def referred_to(tx: Tx, source: Any) -> list[Entity]:
    """Return the entities that a text refers to, as they stand now."""
    wanted = dict.fromkeys(entities.entity_id(tx.namespace, label) for label, _ in entities.references(source))
    if not wanted:
        return []
    rows = await tx.db.fetch(
        """
        SELECT id, label, coalesce(type, 0) AS type
        FROM unnest($1::text[]) WITH ORDINALITY AS w(id, n) JOIN entities USING (id) ORDER BY n
        """,
        list(wanted),
    )
    return [Entity(**row) for row in rows]


async def look_up(tx: Tx, query: EntityQuery) -> EntityPage:
    label = query.label.strip()
    if label.startswith("[[") and label.endswith("]]"):
        label = found.label if (found := entities.reference(label[2:-2])) else label
    entity = label if entities.ID.fullmatch(label) else entities.entity_id(tx.namespace, label)
    row = await tx.db.fetchrow("SELECT id, label, coalesce(type, 0) AS type FROM entities WHERE id = $1", entity)
    if row is None:
        raise RogerError("not_found", f"Nothing has mentioned {label[:80]!r}. Write it in [[ ]] to make it.")
    page = await tx.db.fetch(
        """
        SELECT number, kind, session, at, text, message_id::text FROM mentions
        WHERE entity = $1 AND number < $2 ORDER BY number DESC LIMIT $3
        """,
        *(entity, 2**63 - 1 if query.before is None else query.before, query.limit + 1),
    )
    mentions = [
        Mention(kind=kind, address=tx.address(session), at=at, text=text, message_id=message_id)
        for _, kind, session, at, text, message_id in page[: query.limit]
    ]
    more = len(page) > query.limit
    return EntityPage(**row, mentions=mentions, next=page[-2]["number"] if more else None)
