"""Applies the guards that read an agent's post: error noise, echoes, bare acknowledgements and promises."""

import asyncio
import json
from itertools import takewhile
from operator import itemgetter

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_contract.guards import courtesies, echoes, failures, promises, prose, rewordings
from roger_contract.limits import MINUTE
from roger_coordinator.db.database import Row
from roger_coordinator.guards.holds import Holds
from roger_coordinator.guards.states import Commitment, RefusalCount, key
from roger_coordinator.inboxes import settling
from roger_coordinator.inboxes.new_mail import NewMessage
from roger_coordinator.rooms.audience import Audience

_RECENT_POSTS, _RECENT_SECONDS = 20, 30 * MINUTE

# The latest posts, newest first, each with how it reached the one who is posting now.
_RECENT = """
    SELECT m.id::text, m.sender, m.tail, m.sent_at > clock() - $4 * interval '1 second' AS fresh,
           d.signal, d.from_person
    FROM (
        (SELECT * FROM messages WHERE room = $1 AND NOT is_reaction ORDER BY position DESC LIMIT $3)
        UNION SELECT * FROM messages WHERE id = $5
    ) m LEFT JOIN deliveries d ON d.message_id = m.id AND d.recipient = $2
    ORDER BY m.position DESC
"""


class PostGuards:
    def __init__(self, holds: Holds) -> None:
        self._inboxes, self._states = holds.inboxes, holds.states

    async def screen(self, audience: Audience, message: NewMessage) -> str | None:
        """Refuse a post that is to stay out. If it is to become a reaction, return the post to react to."""
        body, room = message.fields["body"], audience.room
        if message.move or any(message.fields[name] is not None for name in ("task", "data", "attachments")):
            return None
        is_failure = failures.is_own_failure(body) and not prose.mentions(body)  # that would be a report
        if not (is_failure or room.settings.echo_suppression):
            return None
        await self._inboxes.flush()
        recent = await self._inboxes.tx.db.fetch(
            _RECENT, room.name, message.sender, _RECENT_POSTS, float(_RECENT_SECONDS), message.re
        )
        if is_failure:
            if _answers_ambient_traffic(message, recent):
                raise self._refusal(
                    message, "error", "error_noise", "Nobody asked you, so your own failure stays out of the room."
                )
            return None
        post = _acknowledged(message, audience, recent)
        if post and courtesies.is_bare_acknowledgement(prose.without_mentions(body), _body(post)):
            return str(post["id"])
        if any(row["from_person"] and row["signal"] == "user_request" for row in _unanswered(message, recent)):
            return None  # a person asked, and "still the same" is an answer
        fresh = [row for row in reversed(recent) if row["fresh"]]
        bodies = [_body(row) for row in fresh]
        index = await asyncio.to_thread(echoes.repeated, body, bodies)
        if index is None and (model := self._inboxes.tx.entailment):
            index = await asyncio.to_thread(rewordings.reworded, body, bodies, model)
        if index is not None:
            short = ids.short(fresh[index]["id"])
            advice = f"That only restates {short}. Add something new, stay silent, or react: `roger react {short}`."
            raise self._refusal(message, "echo", "echo_suppressed", advice)
        return None

    def _refusal(self, message: NewMessage, guard: str, code: str, advice: str) -> RogerError:
        at = key(guard, message.sender, room=message.room)
        self._states.put(at, RefusalCount(self._states.get(RefusalCount, at).count + 1))
        return RogerError(code, f"It was not posted. {advice}")

    async def note_promises(self, message: NewMessage, *, tracked: bool) -> None:
        """Remind an agent of promised work, by quiet mail. A report before its next turn withdraws the reminder."""
        body, at = message.fields["body"], key("commitment", message.sender, room=message.room)
        is_promise = promises.is_promise(body)
        if tracked or (promises.cites_tracker(body) if is_promise else promises.is_report(body)):
            await self.clear_promises(message.sender, message.room)
        elif is_promise and not await self._is_waiting(self._states.get(Commitment, at)):
            text = (
                f"In #{message.room} you promised work ({ids.short(message.id)}), and have not reported it. "
                "Report there, say that you won't do it, or open a task for yourself."
            )
            reminder = self._inboxes.add_notice(message.sender, "commitment", text, messages=[message.id], quiet=True)
            self._states.put(at, Commitment(reminder))

    async def clear_promises(self, session: str, room: str | None = None) -> None:
        """Withdraw a session's reminders, in this room or in any, because the work is reported or tracked."""
        for at in self._states.keys("commitment", session):
            if (reminder := self._states.get(Commitment, at).reminder) and room in (None, at.room):
                await self._inboxes.flush()
                await settling.settle(self._inboxes, [(reminder, session)], "cancelled", "the work was reported")
                self._states.put(at, Commitment())

    async def _is_waiting(self, promise: Commitment) -> bool:
        if not promise.reminder:
            return False
        await self._inboxes.flush()
        unsettled = "SELECT true FROM deliveries WHERE message_id = $1 AND settled_at IS NULL"
        return bool(await self._inboxes.tx.db.fetchval(unsettled, promise.reminder))


def _body(post: Row) -> str:
    return str(json.loads("{" + post["tail"])["body"])


def _acknowledged(message: NewMessage, audience: Audience, recent: list[Row]) -> Row | None:
    """Find the post that an acknowledgement would be for, if that is clear."""
    if message.re:
        return next((row for row in recent if row["id"] == message.re), None)
    if len(audience.addressed) > 1 or audience.cautions:
        return None
    asked_by = [row["sender"] for row in _unanswered(message, recent) if row["signal"] == "user_request"]
    whose = audience.addressed or asked_by[:1]
    return next((row for row in recent if row["sender"] != message.sender and whose in ([], [row["sender"]])), None)


def _unanswered(message: NewMessage, recent: list[Row]) -> list[Row]:
    """Return what a post replies to; or else all that was posted since its sender last did."""
    if message.re:
        return [row for row in recent if row["id"] == message.re]
    return list(takewhile(lambda row: row["sender"] != message.sender, recent))


def _answers_ambient_traffic(message: NewMessage, recent: list[Row]) -> bool:
    prompts = _unanswered(message, recent)
    if message.re:
        return all(row["signal"] != "user_request" and row["sender"] != message.sender for row in prompts)
    # It may have said "on it" since it was asked.
    was_asked = any(row["signal"] == "user_request" for row in (*prompts, *filter(itemgetter("fresh"), recent)))
    return not was_asked and any(row["signal"] for row in prompts)
