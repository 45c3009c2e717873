"""Finds the mail that a blocked session must see before it waits any longer.

Each message ends at most one wait. Its delivery records which, so that a wait that is asked again, after its answer was
lost, ends the same way. A script can answer nothing, so nothing here ends its wait.
"""

from dataclasses import dataclass

from roger_contract import ids
from roger_contract.models.messages import Message
from roger_coordinator.db import topics
from roger_coordinator.db.database import Tx
from roger_coordinator.directory.callers import CallingSession
from roger_coordinator.tracking import messages

# A wait for delivery blocks on the other side too: while that waits, it writes nothing to its transcript.
_AWAITED = """
    SELECT DISTINCT ON (m.id) m.id, m.position, coalesce(t.owner, d.recipient) AS session, d.ended_wait
    FROM messages m LEFT JOIN tasks t USING (id) JOIN deliveries d ON d.message_id = m.id
    WHERE m.id = ANY($1::uuid[]) AND coalesce(d.signal, 'user_request') = 'user_request'
      AND t.state IS DISTINCT FROM 'waiting'
    ORDER BY m.id, d.settled_at NULLS FIRST
"""
# A message that cannot end its recipient's wait counts as the oldest, so that another in its cycle does.
_BLOCK = f"""
    INSERT INTO waits AS w
    SELECT $2, a.id, CASE WHEN a.ended_wait IS NULL AND s.kind <> 'script' THEN a.position ELSE 0 END, $3, a.session,
           clock() + $4 * interval '1 second'
    FROM ({_AWAITED}) a JOIN sessions s ON s.id = a.session
    ON CONFLICT (call, message_id) DO UPDATE
    SET (position, session, awaited) = (excluded.position, excluded.session, excluded.awaited)
    WHERE (w.position, w.session, w.awaited) <> (excluded.position, excluded.session, excluded.awaited)
    RETURNING true
"""
# An owner's plain reply. Once the waiter has seen it, it counts only until they write back or the task moves on.
_REPLIES = """
    SELECT q.id::text FROM open_tasks t JOIN messages m USING (id)
    JOIN messages q ON q.thread = t.thread AND q.position > m.position AND q.move IS NULL
    JOIN heirs asker ON asker.asked = q.sender AND asker.id = t.owner
    JOIN deliveries d ON d.message_id = q.id AND d.recipient = ANY($2)
    WHERE t.id = ANY($1::uuid[]) AND t.owner <> ALL($2) AND NOT EXISTS (SELECT FROM tasks WHERE id = q.id)
      AND d.priority <> 'quiet' AND coalesce(d.signal, 'user_request') = 'user_request'
      AND coalesce(d.ended_wait, $3) = $3
      AND (d.state = 'accepted' OR d.state = 'delivered' AND NOT EXISTS (
          SELECT FROM messages later WHERE later.position > q.position AND (
              later.id = t.last_move OR later.sender = ANY($2) AND EXISTS (
                  SELECT FROM deliveries WHERE message_id = later.id AND recipient IN (q.sender, t.owner)))))
    ORDER BY q.position
"""
# These two find only questions that are newer than the waiter's own, so that in a cycle exactly one wait ends.
_TASKS = f"""
    SELECT t.id::text FROM ({_AWAITED}) a
    JOIN open_tasks t ON t.owner = $2 AND t.sender = a.session AND t.state = 'open'
    JOIN messages q ON q.id = t.id AND q.position > a.position ORDER BY q.position
"""
_CYCLE = """
    WITH RECURSIVE reached(session, newest) AS (
        SELECT awaited, position FROM waits WHERE call = $1
        UNION
        SELECT w.awaited, greatest(r.newest, w.position)
        FROM reached r JOIN waits w ON w.session = r.session AND w.until > clock()
    )
    SELECT w.message_id::text FROM reached r JOIN waits w ON w.session = r.session AND w.awaited = $2
    WHERE w.position > r.newest AND w.until > clock()
"""
_FROM_HOLDER = """
    SELECT id::text FROM open_tasks WHERE sender = $1 AND owner = $2 AND state = 'open'
    UNION ALL SELECT message_id::text FROM waits WHERE session = $1 AND awaited = $2 AND until > clock()
"""
# A person's unread mail piles up for days, so only what has just come interrupts one.
_URGENT = """
    SELECT m.id::text FROM deliveries d JOIN messages m ON m.id = d.message_id
    WHERE d.recipient = $1 AND d.settled_at IS NULL AND d.state = 'accepted' AND coalesce(d.ended_wait, $2) = $2
      AND (d.priority = 'now' OR d.from_person AND d.priority <> 'quiet')
      AND coalesce(d.signal, 'user_request') = 'user_request'
      AND NOT coalesce(m.re = ANY($3::uuid[]) AND m.move IS NOT NULL OR m.re = ANY($4::uuid[]), false)
      AND (NOT $5 OR m.sent_at > clock() - interval '1 minute')
    ORDER BY d.seq
"""
_END_WAIT = """
    UPDATE deliveries SET ended_wait = $3
    WHERE message_id = $1 AND recipient = ANY($2) AND coalesce(ended_wait, $3) = $3 RETURNING true
"""


@dataclass
class Waiter:
    tx: Tx
    me: CallingSession
    sessions: list[str]  # itself, and the conversations that it has succeeded
    wait_id: str

    @classmethod
    async def of(cls, tx: Tx, me: CallingSession, wait_id: str | None) -> "Waiter":
        former = await tx.db.fetch("SELECT id FROM sessions WHERE successor = $1", me.current_id)
        return cls(tx, me, [me.current_id, *(row[0] for row in former)], wait_id or ids.mint())

    async def block_on(self, awaited: list[str], seconds: float) -> None:
        """Record whom this request waits for, so that any replica can see a cycle."""
        db, call = self.tx.db, self.tx.origin.call
        if call:
            await db.execute("DELETE FROM waits WHERE call = $1 AND message_id <> ALL($2::uuid[])", call, awaited)
            if await db.fetch(_BLOCK, awaited, call, self.me.current_id, seconds):
                self.tx.changed.add(topics.WAITS)

    @staticmethod
    async def unblock(tx: Tx) -> None:
        await tx.db.execute("DELETE FROM waits WHERE call = $1", tx.origin.call)

    async def question_about(self, awaited: list[str]) -> Message | None:
        """Take what the other side of these messages asks: in a plain reply, in a task, or by waiting in turn."""
        return (
            await self._take(_REPLIES, awaited, self.sessions, self.wait_id)
            or await self._take(_TASKS, awaited, self.me.current_id)
            or await self._take(_CYCLE, self.tx.origin.call, self.me.current_id)
        )

    async def question_from(self, holder: str) -> Message | None:
        """Take what the holder of a claim asks: in a task, or by waiting in turn."""
        return await self._take(_FROM_HOLDER, holder, self.me.current_id)

    async def interruption(self, tasks: list[str], asked: list[str]) -> Message | None:
        """Take unread mail that is `now` or from a person, but for moves of `tasks` and replies to `asked`."""
        return await self._take(_URGENT, self.me.current_id, self.wait_id, tasks, asked, self.me.kind == "person")

    async def _take(self, query: str, *arguments: object) -> Message | None:
        """Return the first message of a query that has ended no other wait, and record that it ends this one."""
        if self.me.kind == "script":
            return None
        for (message_id,) in await self.tx.db.fetch(query, *arguments):
            if await self.tx.db.fetchval(_END_WAIT, message_id, self.sessions, self.wait_id):
                return (await messages.load(self.tx, [message_id], exact=True))[0]
        return None
