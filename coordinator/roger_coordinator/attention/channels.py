"""Hands each new entry of a person's list to each of their channels once: a desktop, a command or an outside service.

Whoever notifies takes what is new under a lease, shows it, and then records that. So a failure loses nothing, and only
a crash between the last two steps repeats a notification.
"""

import math
from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple

from roger_contract import addresses, notification_text
from roger_contract.limits import DAY
from roger_contract.models.attention import ChannelState, Need, Notifications, Notified, TakeNotifications
from roger_contract.models.fields import Done
from roger_coordinator.attention import causes, needs
from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, Tx, columns

NO_HOST = ""  # the host of an outside service, which the coordinator notifies itself
LEASE_SECONDS = 60

_LOCKS = 0x526F6E6F  # a class of advisory locks, with one for each channel
_RETRY_SECONDS = 5.0  # while it is another host's or replica's turn
_LONGEST_BATCH = 5000
_BATCH = 500

_OFFER = """
    INSERT INTO channels (user_name, name, host, kind) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING true
"""
_WITHDRAW_OTHERS = "DELETE FROM channels WHERE host = $3 AND kind = $4 AND (user_name, name) IS DISTINCT FROM ($1, $2)"
# Those who could show it now come first, and of those the host that the person has used last.
_OFFERS = """
    SELECT c.host, c.leased_until > clock() AS is_leased FROM channels c
    LEFT JOIN hosts h ON h.name = c.host LEFT JOIN sessions person ON person.id = $3
    WHERE c.user_name = $1 AND c.name = $2
    ORDER BY h.reachable_until_up > uptime() DESC, (c.failed_at > clock() - interval '5 minutes') IS TRUE,
             array_position(person.former_hosts || person.host, c.host) DESC NULLS LAST, c.host
"""
_SHOWN = "SELECT need FROM notified WHERE user_name = $1 AND channel = $2"
_LEASE = f"""
    UPDATE channels SET leased_until = clock() + interval '{LEASE_SECONDS} seconds'
    WHERE (user_name, name, host) = ($1, $2, $3)
"""
_RECORD = "INSERT INTO notified (user_name, channel, need) SELECT $1, $2, unnest($3::text[]) ON CONFLICT DO NOTHING"
_RELEASE = """
    UPDATE channels SET leased_until = NULL, failure = $4, failed_at = CASE WHEN $4::text IS NOT NULL THEN clock() END
    WHERE (user_name, name, host) = ($1, $2, $3)
"""
_ENVELOPE = """
    SELECT head || tail FROM deliveries JOIN messages ON id = message_id WHERE message_id = $1 AND recipient = $2
"""
_STATES = """
    SELECT kind, nullif(host, '') AS host, failure, failed_at FROM channels
    ORDER BY host IN ('', $1) DESC, host, kind LIMIT 20
"""
_OLD = """
    DELETE FROM notified WHERE (user_name, channel, need) IN (
        SELECT user_name, channel, need FROM notified WHERE checked_at <= clock() - $1 * interval '1 second'
        LIMIT $2 FOR UPDATE SKIP LOCKED)
    RETURNING user_name, channel, need
"""
_RENEW = "INSERT INTO notified SELECT * FROM unnest($1::text[], $2::text[], $3::text[]) ON CONFLICT DO NOTHING"


class Offer(NamedTuple):
    """A row of `channels`."""

    user: str  # empty for a service that is told of everybody's entries
    name: str
    host: str
    kind: str


async def take_for_host(tx: Tx, request: TakeNotifications) -> Notifications:
    await tx.db.execute(_WITHDRAW_OTHERS, request.user, request.name, tx.origin.host, request.kind)
    if request.name is None:
        return Notifications()
    return await take(tx, Offer(request.user, request.name, tx.origin.host, request.kind), insist=request.insist)


async def record_for_host(tx: Tx, report: Notified) -> Done:
    if report.name:
        await record(tx, Offer(report.user, report.name, tx.origin.host, report.kind), report.shown, report.failure)
    return Done()


async def take(tx: Tx, offer: Offer, *, insist: bool = False) -> Notifications:
    """Lease the entries that a channel has not shown, unless it is another host's or replica's turn."""
    await _lock(tx, offer)
    is_new = await tx.db.fetchval(_OFFER, *offer)
    offers = await tx.db.fetch(_OFFERS, offer.user, offer.name, addresses.person_session(offer.user))
    if is_new and len(offers) == 1 and offer.kind == "command":
        await _skip_backlog(tx, offer)
    if not (fresh := await _unshown(tx, offer)):
        return Notifications(again_in=0 if is_new else None)  # no hint could reach it before this commit
    # A host's own lease is from before it restarted. The coordinator's may be another replica's.
    is_leased = any(row["is_leased"] and (row["host"] != offer.host or offer.host == NO_HOST) for row in offers)
    if is_leased or (offers[0]["host"] != offer.host and not insist):
        return Notifications(again_in=_RETRY_SECONDS)
    if offer.kind == "command":
        fresh = [min(fresh, key=lambda cause: (cause["since"], cause["key"]))]
    if not (described := await needs.describe(tx, fresh[: notification_text.GATHERED])):
        return Notifications(again_in=0)
    await tx.db.execute(_LEASE, *offer[:3])
    return Notifications(
        ids=[need.id for need in described]
        + [needs.id_of(cause["key"]) for cause in fresh[notification_text.GATHERED : _LONGEST_BATCH]],
        needs=described,
        envelope=await _envelope(tx, described[0], offer.user) if offer.kind == "command" else None,
    )


async def record(tx: Tx, offer: Offer, shown: list[str], failure: str | None) -> None:
    """Note what a channel has shown, and whether it failed. That ends its lease."""
    await _lock(tx, offer)
    await tx.db.execute(_RECORD, offer.user, offer.name, shown)
    await tx.db.execute(_RELEASE, *offer[:3], failure)


async def _lock(tx: Tx, offer: Offer) -> None:
    await tx.db.execute("SELECT pg_advisory_xact_lock($1, hashtext($2))", _LOCKS, f"{offer.user} {offer.name}")


async def _unshown(tx: Tx, offer: Offer) -> list[Row]:
    shown = {row[0] for row in await tx.db.fetch(_SHOWN, offer.user, offer.name)}
    found = {needs.id_of(cause["key"]): cause for cause in await causes.current(tx, offer.user or None)}
    return needs.by_urgency(cause for need_id, cause in found.items() if need_id not in shown)


async def _skip_backlog(tx: Tx, offer: Offer) -> None:
    """Mark the entries from before its daemon started as shown, or a new command would run once for each of them."""
    if started_at := await tx.db.fetchval("SELECT max(started_at) FROM daemons WHERE host = $1", offer.host):
        before = started_at - timedelta(seconds=1)  # some causes know their time only to the second
        old = [needs.id_of(cause["key"]) for cause in await _unshown(tx, offer) if cause["since"] < before]
        await tx.db.execute(_RECORD, offer.user, offer.name, old)


async def _envelope(tx: Tx, need: Need, user: str) -> str:
    is_mail = need.kind in ("task", "message", "refused")
    reader = need.address.partition(":")[2] if need.kind == "refused" else addresses.person_session(user)
    exact = is_mail and await tx.db.fetchval(_ENVELOPE, need.message_id, reader)
    return str(exact or notification_text.for_command(need, tx.namespace, user))


async def hint(tx: Tx, users: Collection[str]) -> None:
    """Have the commit tell the hosts that notify these users that there may be something new."""
    hosts = await tx.db.fetch("SELECT DISTINCT host FROM channels WHERE user_name = ANY($1) AND host <> ''", users)
    tx.changed.update(topics.notifications(host) for (host,) in hosts)


async def set_services(tx: Tx, offers: list[Offer]) -> None:
    """Forget the outside services that are no longer in the coordinator's config, and their failures with them."""
    await tx.db.execute("DELETE FROM channels WHERE host = '' AND name <> ALL($1)", [offer.name for offer in offers])


async def states(tx: Tx) -> list[ChannelState]:
    """List the fleet's channels: first the outside services, and those of the asking host."""
    return [ChannelState(**row) for row in await tx.db.fetch(_STATES, tx.origin.host)]


async def forget(tx: Tx) -> int:
    """Delete the records of entries that have gone. Each is looked at once a day."""
    if old := await tx.db.fetch(_OLD, float(DAY), _BATCH):
        lasting = {needs.id_of(cause["key"]) for cause in await causes.with_dismissed(tx, due_within=math.inf)}
        await tx.db.execute(_RENEW, *columns([tuple(row) for row in old if row["need"] in lasting], 3))
    return len(old)
