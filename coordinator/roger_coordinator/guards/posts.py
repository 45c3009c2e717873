"""The guards that read an agent's post: error noise, echoes, bare acknowledgements and promises."""

import json

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_contract.guards import courtesies, echoes, failures, promises, prose
from roger_contract.limits import MINUTE
from roger_coordinator import settling
from roger_coordinator.database import Row
from roger_coordinator.guards.holds import Holds
from roger_coordinator.guards.memory import Promise, Tally, key
from roger_coordinator.inboxes import Letter
from roger_coordinator.rooms.audience import Venue

_RECENT_POSTS, _RECENT_SECONDS = 20, 30 * MINUTE

# The latest posts, newest first, each with how it reached the one who is posting now.
_RECENT = """
    SELECT m.id::text, m.sender, m.tail, m.sent_at > clock() - $4 * interval '1 second' AS fresh, d.signal
    FROM (
        (SELECT * FROM messages WHERE room = $1 AND NOT is_reaction ORDER BY position DESC LIMIT $3)
        UNION SELECT * FROM messages WHERE id = $5
    ) m LEFT JOIN deliveries d ON d.message_id = m.id AND d.recipient = $2
    ORDER BY m.position DESC
"""


class PostGuards:
    def __init__(self, holds: Holds) -> None:
        self._bag, self._memory = holds.bag, holds.memory

    async def screen(self, venue: Venue, letter: Letter) -> str | None:
        """Raises if the post is to stay out. Returns the post to react to, if it is to become a reaction."""
        body = letter.fields["body"]
        is_failure = failures.is_own_failure(body)
        is_plain = not (letter.move or letter.fields["task"] is not None or letter.fields["data"] is not None)
        if not (is_failure or (is_plain and venue.settings.echo_suppression)):
            return None
        await self._bag.flush()
        recent = await self._bag.tx.db.fetch(
            _RECENT, venue.name, letter.sender, _RECENT_POSTS, float(_RECENT_SECONDS), letter.re
        )
        if is_failure:
            if _answers_ambient_traffic(letter, recent):
                raise self._refusal(
                    letter, "error", "error_noise", "Nobody asked you, so your own failure stays out of the room."
                )
            return None
        others = [row for row in recent if row["id"] == letter.re or not (letter.re or row["sender"] == letter.sender)]
        if others and courtesies.is_bare_acknowledgement(prose.without_mentions(body), _body(others[0])):
            return str(others[0]["id"])
        fresh = [row for row in reversed(recent) if row["fresh"]]
        if (index := echoes.restated(body, [_body(row) for row in fresh])) is not None:
            short = ids.short(fresh[index]["id"])
            advice = f"That only restates {short}. Add something new, stay silent, or react: `roger react {short}`."
            raise self._refusal(letter, "echo", "echo_suppressed", advice)
        return None

    def _refusal(self, letter: Letter, guard: str, code: str, advice: str) -> RogerError:
        at = key(guard, letter.sender, room=letter.room)
        self._memory.put(at, Tally(self._memory.get(Tally, at).count + 1))
        return RogerError(code, f"It was not posted. {advice}")

    async def note_promises(self, letter: Letter, *, tracked: bool) -> None:
        """The reminder is quiet mail, so it comes with the next turn. A report before then withdraws it."""
        body, at = letter.fields["body"], key("commitment", letter.sender, room=letter.room)
        if tracked or (promises.is_report(body) and not promises.is_promise(body)):
            await self.excuse(letter.sender, letter.room)
        elif promises.is_promise(body) and not await self._is_waiting(self._memory.get(Promise, at)):
            text = (
                f"In #{letter.room} you promised work ({ids.short(letter.id)}), and have not reported it. "
                "Report there, say that you won't do it, or open a task for yourself."
            )
            self._memory.put(
                at, Promise(self._bag.notice(letter.sender, "commitment", text, messages=[letter.id], quiet=True))
            )

    async def excuse(self, session: str, room: str | None = None) -> None:
        """Its promise is kept or tracked: in this room, or in any."""
        for at in self._memory.keys("commitment", session):
            if (reminder := self._memory.get(Promise, at).reminder) and room in (None, at.room):
                await self._bag.flush()
                await settling.settle(self._bag, [(reminder, session)], "cancelled", "the work was reported")
                self._memory.put(at, Promise())

    async def _is_waiting(self, promise: Promise) -> bool:
        if not promise.reminder:
            return False
        await self._bag.flush()
        unsettled = "SELECT true FROM deliveries WHERE message_id = $1 AND settled_at IS NULL"
        return bool(await self._bag.tx.db.fetchval(unsettled, promise.reminder))


def _body(post: Row) -> str:
    return str(json.loads("{" + post["tail"])["body"])


def _answers_ambient_traffic(letter: Letter, recent: list[Row]) -> bool:
    """By what it replies to; or else by all that has reached its sender since that last posted."""
    signals = set()
    for row in recent:
        if letter.re in (None, row["id"]):
            if row["sender"] == letter.sender:
                break
            signals.add(row["signal"])
    return "user_request" not in signals and (bool(letter.re) or bool(signals - {None}))
