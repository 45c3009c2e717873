"""Introduces a key to a group: its profile, without which no app shows a name, and its request to join."""

import logging
import time

from roger_contract.models.nostr import Speaker
from roger_wilco.nostr import events, translation
from roger_wilco.nostr.events import JOIN, PROFILE, Event
from roger_wilco.nostr.group import Group
from roger_wilco.nostr.relay import Relay, RelayTrouble

log = logging.getLogger(__name__)


async def introduce(relay: Relay, group: Group, speaker: Speaker) -> None:
    """Publish what the relay lacks. A refusal stops nothing, since an admin may admit the key by hand."""
    signer, now = relay.signer, time.time()
    log.info("%s is %s in %s", speaker.name, events.npub(signer.key), group.room)
    # A relay that admits only members' events takes no profile before this.
    tags = [["h", group.id], *([["code", group.invite]] if group.invite else [])]
    if not any(join.tags == tags for join in await relay.own_events({"kinds": [JOIN], "#h": [group.id]})):
        await _publish(relay, signer.sign(JOIN, "", tags, now), f"to let {speaker.name} into {group.id}")
    known = max(await relay.own_events({"kinds": [PROFILE]}), key=lambda event: event.created_at, default=None)
    if not known or known.content != translation.profile(speaker):
        date = max(now, known.created_at + 1 if known else 0)  # only a later one replaces it
        await _publish(relay, signer.sign(PROFILE, translation.profile(speaker), [], date), f"{speaker.name}'s profile")


async def _publish(relay: Relay, event: Event, what: str) -> None:
    answer = await relay.publish(event)
    if answer.prefix == "rate-limited":
        raise RelayTrouble(f"the relay takes nothing at present ({answer.prefix})")
    if not answer.is_taken:
        log.warning("the relay refused %s, as %s: %a", what, events.npub(event.pubkey), answer.text[:200])
