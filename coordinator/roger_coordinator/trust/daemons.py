"""Tells a host's daemons apart, because a cloned machine runs a second one with the same credential.

Each stream hands its daemon a new ticket, in exchange for the last. A process that has none is new, and so
is the second to present one: even a copy of a running machine's memory is told from the original.

A new daemon looks the same whether it was restarted or cloned. So the streams of the others end, and only
one that is still running comes back. From then on each may have receipted mail that the other needs, so
their streams disregard the cursors, and carry everything that is unsettled.
"""

import secrets
from dataclasses import dataclass

from roger_contract.models.link import NEW_DAEMON
from roger_coordinator.db import topics
from roger_coordinator.db.database import Tx

_LOCKS = 0x526F6765  # a class of advisory locks, with one for each host's name
_FORGET = "DELETE FROM daemons WHERE host = $1 AND seen_at < clock() - interval '1 day'"
# After the clock was set back, a daemon that has stopped would seem to have been heard from since the next one started.
_SET_BACK = """
    UPDATE daemons SET seen_at = clock(), started_at = least(started_at, clock()) WHERE host = $1 AND seen_at > clock()
"""
_RETURN = """
    UPDATE daemons d SET ticket = $3, peer = $4, seen_at = clock(), run = run() FROM daemons before
    WHERE before.number = d.number AND d.host = $1 AND d.ticket = $2 RETURNING before.run = run()
"""
_ARRIVE = "INSERT INTO daemons (host, ticket, peer, run) VALUES ($1, $2, $3, run())"
_DETACH = """
    UPDATE hosts SET reachable_until_up = least(reachable_until_up, uptime())
    WHERE name = $1 AND $2 = (SELECT ticket FROM daemons WHERE host = $1 ORDER BY seen_at DESC LIMIT 1)
    RETURNING true
"""
_RIVALS = """
    SELECT ARRAY(SELECT number FROM daemons other
                 WHERE other.host = me.host AND other.number <> me.number AND other.seen_at > me.started_at)
    FROM daemons me WHERE host = $1 AND ticket = $2
"""
_OTHERS = """
    WITH me AS (UPDATE daemons SET seen_at = clock() WHERE host = $1 AND ticket = $2 RETURNING started_at)
    SELECT peer, seen_at > (SELECT started_at FROM me) AS is_clone FROM daemons
    WHERE host = $1 AND ticket <> $2 AND seen_at > clock() - $3 * interval '1 second' ORDER BY number
"""
_CLONES = """
    WITH recent AS (SELECT * FROM daemons WHERE seen_at > clock() - $1 * interval '1 second')
    SELECT host, array_agg(peer ORDER BY number) AS peers FROM recent a
    WHERE EXISTS (SELECT FROM recent b WHERE b.host = a.host AND b.number <> a.number
                                         AND b.seen_at > a.started_at AND a.seen_at > b.started_at)
    GROUP BY host
"""


@dataclass(frozen=True)
class Ticket:
    value: str
    rivals: frozenset[int]  # the other daemons that have been heard from since this one started
    replay: bool  # receipts may have come from another, or reports may have been lost in a restore


@dataclass(frozen=True)
class OtherDaemons:
    clones: list[str]  # where each connects from
    alone: bool  # no other was heard from lately, not even one that may only have been this one's last run


async def lock(tx: Tx, host: str) -> None:
    """Lock a host's credentials and daemons. Its row would not do: it may not exist, and heartbeats write it."""
    await tx.db.execute("SELECT pg_advisory_xact_lock($1, hashtext($2))", _LOCKS, host)


async def attach(tx: Tx, host: str, presented: str, peer: str) -> Ticket:
    """Give a connecting daemon a new ticket, in exchange for the one that it presents."""
    ticket = secrets.token_hex(12)
    await lock(tx, host)
    await tx.db.execute(_FORGET, host)
    await tx.db.execute(_SET_BACK, host)
    same_run = await tx.db.fetchval(_RETURN, host, presented, ticket, peer)
    if same_run is None:
        await tx.db.execute(_ARRIVE, host, ticket, peer)
    tx.changed.add(topics.daemons(host))
    rivals = frozenset(await tx.db.fetchval(_RIVALS, host, ticket))
    return Ticket(ticket, rivals, replay=bool(rivals) or (not same_run and presented != NEW_DAEMON))


async def detach(tx: Tx, host: str, ticket: Ticket) -> None:
    """Note that a host has been out of reach since its daemon hung up, unless it has connected again."""
    await lock(tx, host)
    if await tx.db.fetchval(_DETACH, host, ticket.value):
        tx.changed.update((topics.WAITS, topics.ATTENTION_CAUSES))


async def has_new_rival(tx: Tx, host: str, ticket: Ticket) -> bool:
    """Whether another daemon of the host has shown up since this ticket was given, or has used it up."""
    rivals = await tx.db.fetchval(_RIVALS, host, ticket.value)
    return rivals is None or not ticket.rivals.issuperset(rivals)


async def record_heartbeat(tx: Tx) -> OtherDaemons:
    """Note that the asking daemon is alive, and return what is known of its host's others."""
    if tx.origin.daemon is None:
        return OtherDaemons([], alone=True)
    others = await tx.db.fetch(_OTHERS, tx.origin.host, tx.origin.daemon, float(tx.policy.live_seconds))
    return OtherDaemons([other["peer"] for other in others if other["is_clone"]], alone=not others)


async def clones(tx: Tx) -> dict[str, list[str]]:
    """Map each host that has several daemons now to where they connect from."""
    return {row["host"]: row["peers"] for row in await tx.db.fetch(_CLONES, float(tx.policy.live_seconds))}
