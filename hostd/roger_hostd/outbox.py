"""Sends that could not reach the coordinator. They wait in SQLite, and leave in their senders' order."""

import json
import logging
from collections import Counter
from dataclasses import replace

from roger_contract import ids, limits, wire
from roger_contract.errors import RogerError
from roger_contract.fingerprints import fingerprint
from roger_contract.models.link import Outgoing
from roger_contract.models.messages import Sent, Status
from roger_hostd import inbox
from roger_hostd.courier import Courier, first_batch
from roger_hostd.pacing import Backoff, Prompt
from roger_hostd.sessions import Clock
from roger_hostd.store import Db, Store

log = logging.getLogger(__name__)

# The coordinator records any other refusal of a queued send, and sends the notice itself.
_UNRECORDED = {"forbidden", "unknown_session", "session_busy"}


class Outbox:
    def __init__(self, store: Store, courier: Courier, clock: Clock) -> None:
        self._store, self._courier, self._clock = store, courier, clock
        self.prompt = Prompt()
        self._waiting: Counter[str] = Counter()
        self._deferred: dict[str, float] = {}  # until when each rate-limited sender rests

    async def load(self) -> None:
        self._waiting = await self._store.read(_count)

    def holds(self, session: str) -> bool:
        return self._waiting[session] > 0

    async def add(self, items: list[Outgoing]) -> list[Sent | RogerError]:
        verdicts = await self._store.write(_add, items, self._clock())
        self._waiting.update(i.session for i, v in zip(items, verdicts, strict=True) if _is_new(v))
        self.prompt()
        return verdicts

    async def status(self, reference: str) -> Status | None:
        found = await self._store.read(_find, reference)
        if len(found) != 1:
            return None
        message_id, refusal = found[0]
        return Status(id=message_id, state="refused" if refusal else "queued", reason=refusal, deliveries=[])

    async def run(self) -> None:
        backoff = Backoff("outbox")
        while True:
            try:
                while await self._drain():
                    backoff.succeeded()
                pause = min(self._deferred.values()) - self._clock() if self._deferred else None
            except RogerError as error:
                pause = backoff.failed(error)
            await self.prompt.wait(pause)

    async def _drain(self) -> bool:
        now = self._clock()
        self._deferred = {s: until for s, until in self._deferred.items() if 0 < until - now <= limits.MINUTE}
        if not (self._waiting.total() and (items := await self._store.read(_oldest, list(self._deferred), now))):
            return False
        decided: list[tuple[Outgoing, RogerError | None]] = []
        for item, verdict in zip(items, await self._courier.carry(items), strict=True):
            if isinstance(verdict, Sent):
                decided.append((item, None))
            elif verdict.code == "rate_limited":
                self._deferred[item.session] = self._clock() + (verdict.details or {}).get("retryAfter", 1)
            else:
                log.warning("queued message %s was refused: %s", item.content.id, verdict.code)
                decided.append((item, verdict if verdict.code in _UNRECORDED else None))
        await self._store.write(_remove, decided)
        self._waiting -= Counter(item.session for item, _ in decided)
        return True


def _is_new(verdict: Sent | RogerError) -> bool:
    return isinstance(verdict, Sent) and not verdict.repeat


def _count(db: Db) -> Counter[str]:
    return Counter(dict(db.execute("SELECT session, count(*) FROM outbox WHERE refusal IS NULL GROUP BY 1")))


def _add(db: Db, items: list[Outgoing], now: float) -> list[Sent | RogerError]:
    verdicts: list[Sent | RogerError] = []
    for item in items:
        content = item.content
        assert content.id is not None
        earlier = db.execute(
            "SELECT id, item, refusal FROM outbox WHERE id = ? OR session = ? AND key = ?",
            [content.id, item.session, content.key],
        ).fetchone()
        if earlier is None:
            db.execute(
                "INSERT INTO outbox (id, session, key, queued_at, item) VALUES (?, ?, ?, ?, ?)",
                [content.id, item.session, content.key, now, wire.encode(item).decode()],
            )
            verdicts.append(Sent(id=content.id, state="queued"))
        elif fingerprint(wire.load(Outgoing, earlier["item"]).content) == fingerprint(content):
            verdicts.append(Sent(id=earlier["id"], state="refused" if earlier["refusal"] else "queued", repeat=True))
        else:
            message = f"That ID or key was used for another message, {earlier['id']}. Use a new one for new content."
            verdicts.append(RogerError("key_conflict", message))
    return verdicts


def _oldest(db: Db, resting: list[str], now: float) -> list[Outgoing]:
    rows = db.execute(
        """
        SELECT item, queued_at FROM outbox
        WHERE refusal IS NULL AND session NOT IN (SELECT value FROM json_each(?)) ORDER BY number
        """,
        [json.dumps(resting)],
    )
    return first_batch(replace(wire.load(Outgoing, item), queued_for=max(now - at, 0)) for item, at in rows)


def _remove(db: Db, decided: list[tuple[Outgoing, RogerError | None]]) -> None:
    for item, error in decided:
        message_id = item.content.id or ""
        if error is None:
            db.execute("DELETE FROM outbox WHERE id = ?", [message_id])
            continue
        db.execute("UPDATE outbox SET refusal = ?, key = NULL WHERE id = ?", [f"{error.code}: {error}", message_id])
        text = f"Your queued message {ids.short(message_id)} was refused. {error}"
        inbox.add_note(db, item.session, text, wakes=True)


def _find(db: Db, reference: str) -> list[tuple[str, str | None]]:
    rows = db.execute("SELECT id, refusal FROM outbox WHERE id LIKE ?1 || '%' OR substr(id, -8) = ?1", [reference])
    return [(message_id, refusal) for message_id, refusal in rows]
