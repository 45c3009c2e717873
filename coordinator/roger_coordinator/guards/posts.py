"""The guards that read an agent's post: error noise, echoes, bare acknowledgements and promises."""

import json
from itertools import takewhile
from operator import itemgetter

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_contract.guards import courtesies, echoes, failures, promises, prose
from roger_contract.limits import MINUTE
from roger_coordinator import settling
from roger_coordinator.database import Row
from roger_coordinator.guards.holds import Holds
from roger_coordinator.guards.memory import Promise, Tally, key
from roger_coordinator.inboxes import Letter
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
        self._bag, self._memory = holds.bag, holds.memory

    async def screen(self, audience: Audience, letter: Letter) -> str | None:
        """Raises if the post is to stay out. Returns the post to react to, if it is to become a reaction."""
        body, venue = letter.fields["body"], audience.venue
        if letter.move or letter.fields["task"] is not None or letter.fields["data"] is not None:
            return None
        is_failure = failures.is_own_failure(body) and not prose.mentions(body)  # that would be a report
        if not (is_failure or venue.settings.echo_suppression):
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
        post = _acknowledged(letter, audience, recent)
        if post and courtesies.is_bare_acknowledgement(prose.without_mentions(body), _body(post)):
            return str(post["id"])
        if any(row["from_person"] and row["signal"] == "user_request" for row in _unanswered(letter, recent)):
            return None  # a person asked, and "still the same" is an answer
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


def _acknowledged(letter: Letter, audience: Audience, recent: list[Row]) -> Row | None:
    """The post that an acknowledgement would be for, if that is clear."""
    if letter.re:
        return next((row for row in recent if row["id"] == letter.re), None)
    if len(audience.addressed) > 1 or audience.cautions:
        return None
    asked_by = [row["sender"] for row in _unanswered(letter, recent) if row["signal"] == "user_request"]
    whose = audience.addressed or asked_by[:1]
    return next((row for row in recent if row["sender"] != letter.sender and whose in ([], [row["sender"]])), None)


def _unanswered(letter: Letter, recent: list[Row]) -> list[Row]:
    """What it replies to; or else all that was posted since its sender last did."""
    if letter.re:
        return [row for row in recent if row["id"] == letter.re]
    return list(takewhile(lambda row: row["sender"] != letter.sender, recent))


def _answers_ambient_traffic(letter: Letter, recent: list[Row]) -> bool:
    prompts = _unanswered(letter, recent)
    if letter.re:
        return all(row["signal"] != "user_request" and row["sender"] != letter.sender for row in prompts)
    # It may have said "on it" since it was asked.
    was_asked = any(row["signal"] == "user_request" for row in (*prompts, *filter(itemgetter("fresh"), recent)))
    return not was_asked and any(row["signal"] for row in prompts)
