"""Finds messages by their words. The index names candidates, and each is then checked against its own text."""

import asyncio
import time
from contextlib import aclosing
from dataclasses import dataclass

from roger_contract.addresses import Alias
from roger_contract.errors import RogerError
from roger_contract.models.search import Hit, Hits, Search
from roger_contract.wire import invalid
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory import callers, lookup, workspaces
from roger_coordinator.search import documents, index, words
from roger_coordinator.search.documents import Document
from roger_coordinator.tracking import log, messages

_MOST_LOOKUPS = 12  # a sentence of Chinese has a key for each character, and a few narrow it down enough
_SECONDS = 5  # after which a page ends early, as it may while old mail is still being indexed
_NO_END = 2**63 - 1

_CANDIDATES = """
    SELECT position, id::text, sender, tail,
           CASE WHEN $3 THEN ARRAY(SELECT * FROM workspaces_of(id, sender, tail)) END AS workspaces
    FROM messages WHERE position = ANY($1) AND sent_at >= coalesce($2, sent_at) ORDER BY position DESC
"""


@dataclass
class _Wanted:
    terms: list[words.Term]
    filters: list[set[str]]  # a message needs a label from each

    def keys(self) -> list[set[str]]:
        of_terms = [keys for term in self.terms for keys in term.keys()]  # noqa: SIM118
        return sorted(of_terms, key=lambda keys: -max(map(len, keys)))[:_MOST_LOOKUPS] + self.filters

    def excerpts(self, rows: list[Row], most: int) -> list[tuple[Row, str]]:
        """Return the first rows that match, each with its excerpt."""
        found: list[tuple[Row, str]] = []
        for row in rows:
            document = Document.of(row)
            terms = [term for term in self.terms if term.text != document.short_id]
            if all(labels & document.labels for labels in self.filters) and words.has_all(document.text, terms):
                found.append((row, words.excerpt(document.body, terms)))
            if len(found) == most:
                break
        return found


async def search(tx: Tx, query: Search) -> Hits:
    if not (terms := words.terms_of(query.words)):
        raise invalid("words: give a word to look for.", "words")
    wanted = _Wanted(terms, [{documents.in_workspace(query.workspace)}] if query.workspace else [])
    unknown_sender = None
    if query.sender:
        labels, unknown_sender = await _sender_labels(tx, query.sender)
        wanted.filters.append(labels)
    found, after = await _find(tx, query, wanted)
    if not (found or after or query.after):  # a mistyped filter must not pass for "nobody said that"
        if unknown_sender:
            raise unknown_sender
        await workspaces.require(tx, query.workspace)
    return Hits(messages=await _hits(tx, found), next=after)


async def _sender_labels(tx: Tx, sender: str) -> tuple[set[str], RogerError | None]:
    """Return the labels of mail from a session, from those that it succeeded, and from all that had its name.

    A name that nobody has now may still be in old mail, so the error for that is returned and not raised.
    """
    me = await callers.optional(tx)
    target = lookup.target_of(tx, sender, me)
    labels = {documents.sent_by(f"{target.name}@{target.workspace}")} if isinstance(target, Alias) else set()
    try:
        session = await lookup.resolve(tx, sender, me, ended=True)
    except RogerError as error:
        if not labels:
            raise
        return labels, error
    formers = [row[0] for row in await tx.db.fetch("SELECT id FROM sessions WHERE successor = $1", session)]
    return labels | set(map(documents.sent_by, [session, *formers])), None


async def _find(tx: Tx, query: Search, wanted: _Wanted) -> tuple[list[tuple[Row, str]], int | None]:
    """Return a page of matches, and the position to go on from if there may be more."""
    since, deadline = await log.moment(tx, query.since), time.monotonic() + _SECONDS
    found: list[tuple[Row, str]] = []
    async with aclosing(index.candidates(tx, wanted.keys(), query.after or _NO_END, since)) as batches:
        async for positions in batches:
            rows = await tx.db.fetch(_CANDIDATES, positions, since, bool(query.workspace))
            found += await asyncio.to_thread(wanted.excerpts, rows, query.limit + 1 - len(found))
            if len(found) > query.limit:
                return found[:-1], found[-2][0]["position"]
            if time.monotonic() > deadline:
                return found, positions[-1]
    return found, None


async def _hits(tx: Tx, found: list[tuple[Row, str]]) -> list[Hit]:
    excerpts = {row["id"]: excerpt for row, excerpt in found}
    return [
        Hit(
            id=m.id,
            thread=m.thread or m.id,
            sender=m.sender,
            from_address=m.from_address,
            to=m.room or m.broadcast_address or m.to,
            to_name=None if m.room or m.broadcast_address else m.to_name,
            sent_at=m.sent_at,
            subject=m.subject,
            excerpt=excerpts[m.id],
        )
        for m in await messages.load(tx, list(excerpts))
    ]
