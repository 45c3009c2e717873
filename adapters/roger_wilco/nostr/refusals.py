"""Tells a guest, by a reply in the group, that its post did not reach the room.

The reader meets a refused post again in later rounds, and after a restart. Each reply has a label that names the post,
so the relay can say whether it has been sent.
"""

import logging
import time
from collections.abc import Iterable

from roger_wilco.nostr import translation
from roger_wilco.nostr.events import POST, Event
from roger_wilco.nostr.group import Group
from roger_wilco.nostr.relay import Relay

log = logging.getLogger(__name__)


class Refusals:
    def __init__(self) -> None:
        self._answered: set[str] = set()  # event IDs
        self._untold: dict[tuple[str, str], dict[str, Event]] = {}  # by author and reason, and then by ID
        # An agent is told once, until a post of its own gets in. It might answer each reply with another bad post.
        self._told_agents: set[str] = set()

    def note_refused(self, event: Event, reason: str) -> None:
        if event.kind == POST and event.id not in self._answered:
            self._untold.setdefault((event.pubkey, reason), {})[event.id] = event

    def note_accepted(self, event: Event) -> None:
        if event.kind == POST:
            self._told_agents.discard(event.pubkey)

    def forget_all_but(self, events: Iterable[Event]) -> None:
        self._answered.intersection_update(event.id for event in events)

    async def tell(self, connection: Relay, group: Group) -> None:
        """Reply to the last of each author's posts that were refused for one reason."""
        while self._untold:
            (author, reason), posts = self._untold.popitem()
            if (guest := group.members.get(author)) and author not in self._told_agents:
                if not await _reply(connection, group, list(posts.values()), reason):
                    continue  # the next round meets them again
                if guest.allowed_as == "agent":
                    self._told_agents.add(author)
            self._answered.update(posts)


async def _reply(connection: Relay, group: Group, posts: list[Event], reason: str) -> bool:
    """Publish the reply, unless the relay has it. Return False if the relay wants it later."""
    label = f"{posts[-1].id}/refused"
    if await connection.labelled_event(group.id, POST, label):
        return True
    draft = translation.refusal(group, posts, reason, label)
    answer = await connection.publish(connection.signer.sign(*draft, time.time()))
    if not answer.is_taken:
        log.warning("the relay refused the reply to %s: %a", posts[-1].id, answer.text[:200])
    return not answer.is_temporary
