"""Carries a room's posts to its group, in order, each under its author's key.

An event is stored with the coordinator before it is sent, and a retry sends the same one, so the relay knows a repeat.
"""

import logging
import re
import time
from contextlib import AsyncExitStack
from typing import Literal

from roger_contract import limits
from roger_contract import operations as op
from roger_contract.errors import RogerError
from roger_contract.models.nostr import OutgoingPost, Publication, Speaker
from roger_wilco.nostr import events, introductions, relay, translation
from roger_wilco.nostr.events import Event
from roger_wilco.nostr.link import Link
from roger_wilco.nostr.relay import Answer, Relay, RelayTrouble

log = logging.getLogger(__name__)

_State = Literal["waiting", "taken", "refused"]

_IDLE_SECONDS = 30  # after which its connection is closed
_AHEAD_SECONDS = 60  # by which a burst may be dated ahead, since apps sort by the second
_FRESH_SECONDS = 2 * _AHEAD_SECONDS  # an event that is younger was not refused for its age
_RETRY_SECONDS = limits.DAY  # for which a post that the relay puts off is offered again
_TOO_OLD = re.compile(r"created.at|timestamp|too (old|late|far)", re.IGNORECASE)


class Publisher:
    def __init__(self, link: Link) -> None:
        self._link, self._last_date = link, 0.0
        self._introduced: set[tuple[str | None, str, str | None]] = set()  # each role, with its name and the invitation
        # Some relays take a connection's events only from the key that it has proven, so each author needs its own.
        self._connection: Relay | None = None
        self._closing = AsyncExitStack()

    async def run(self) -> None:
        try:
            while True:
                await self._step()
        finally:
            await self._disconnect()

    async def _step(self) -> None:
        """Publish the next post. If none waits, introduce a new member, so that people can mention it."""
        link = self._link
        link.members_changed.clear()
        newcomer = next((m for m in link.group.members.values() if m.role and not self._is_introduced(m)), None)
        asking = link.client.nostr_next(
            link.group.link, wait=0 if newcomer or link.has_trouble("writing") else _IDLE_SECONDS
        )
        if (answer := await link.unless_members_change(asking)) and answer.post:
            await self._publish(answer.post)
        elif newcomer:
            await self._connect_as(newcomer)
        elif answer:
            await self._disconnect()
        if link.has_trouble("writing"):
            await link.recovered("writing")

    async def _publish(self, post: OutgoingPost) -> None:
        connection = await self._connect_as(post.author)
        try:
            if post.signed:
                event = Event.from_json(post.signed)
                answer = await connection.publish(event)
            if not post.signed or _is_too_old(event, answer):
                event, answer = await self._sign_and_publish(connection, post)
            if answer.is_taken:
                await self._record(post, "taken", event)
                if post.signed:  # an earlier try failed, and so may its author's profile have
                    await introductions.introduce(connection, self._link.group, post.author)
                return
            log.warning("the relay refused %s of %s: %a", post.id, self._link.group.room, answer.text[:200])
            is_recent = time.time() - post.sent_at.timestamp() < _RETRY_SECONDS
            if is_recent and answer.is_temporary:
                raise RelayTrouble(f"the relay takes nothing at present ({answer.prefix})")
            state: _State = "waiting" if is_recent and answer.needs_admission else "refused"
            await self._record(post, state, event, _refusal_reason(answer, event, state))
        except RogerError as error:
            if error.code != "not_found":  # it was taken back meanwhile
                raise

    async def _sign_and_publish(self, connection: Relay, post: OutgoingPost) -> tuple[Event, Answer]:
        """Sign a post, unless the relay has it already: a restored coordinator may have forgotten that."""
        draft = translation.outgoing(self._link.group, post)
        if event := await connection.labelled_event(self._link.group.id, draft.kind, translation.label(post)):
            return event, Answer(True)
        now = time.time()
        self._last_date = min(max(now, self._last_date + 1), now + _AHEAD_SECONDS)
        event = connection.signer.sign(*draft, self._last_date)
        await self._record(post, "waiting", event)
        return event, await connection.publish(event)

    async def _record(self, post: OutgoingPost, state: _State, event: Event, reason: str | None = None) -> None:
        report = Publication(self._link.group.link, post.id, state, event=event.id, author=event.pubkey, reason=reason)
        report.signed = event.to_json() if state == "waiting" else None
        report.is_retraction = post.kind == "retraction"
        await self._link.client.call(op.NOSTR_SENT, report)

    async def _connect_as(self, speaker: Speaker) -> Relay:
        group = self._link.group
        signer = group.signer(speaker)
        if not (self._connection and self._connection.signer.key == signer.key):
            await self._disconnect()
            self._connection = await self._closing.enter_async_context(relay.connected(group.relay, signer))
        if not self._is_introduced(speaker):
            await introductions.introduce(self._connection, group, speaker)
            self._introduced.add((speaker.role, speaker.name, group.invite))
        return self._connection

    def _is_introduced(self, speaker: Speaker) -> bool:
        return (speaker.role, speaker.name, self._link.group.invite) in self._introduced

    async def _disconnect(self) -> None:
        self._connection = None
        await self._closing.aclose()


def _is_too_old(event: Event, answer: Answer) -> bool:
    return (
        not answer.is_taken and time.time() - event.created_at > _FRESH_SECONDS and bool(_TOO_OLD.search(answer.text))
    )


def _refusal_reason(answer: Answer, event: Event, state: _State) -> str:
    advice = f"An admin of the group may have to admit {events.npub(event.pubkey)}. " * answer.needs_admission
    advice += "It is offered again for a day, so don't repeat it. " * (state == "waiting")
    return f"the relay refused it ({answer.prefix}). {advice}The bridge's log has the relay's own words"
