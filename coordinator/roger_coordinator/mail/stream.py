"""Streams a host's deliveries, directives and path claims to it, as commits announce them.

It reads a page only when the last one has been written to the socket, and holds no connection in between. A slow host
therefore costs one page of memory, and delays nobody else. The host answers with `reports`.
"""

import re
from collections.abc import AsyncGenerator
from contextlib import suppress

from roger_contract import limits, states
from roger_contract.errors import RogerError
from roger_contract.models.link import Directive, Event, Incoming
from roger_coordinator.db import topics
from roger_coordinator.db.database import Database, Origin, Tx
from roger_coordinator.db.wakeups import Wakeups, Watch
from roger_coordinator.mail.claim_feed import ClaimFeed
from roger_coordinator.trust import daemons, hosts

_FEW_SESSIONS = 64
_OWN_TOPICS = (
    topics.mail,
    topics.directives,
    topics.daemons,
    topics.notifications,
    topics.worker_requests,
    topics.workspaces,
)
_ANSWER = re.compile(f'"move":"({"|".join(states.ANSWERS)})"')

# Inboxes take turns, so that one backlog does not hold up the host's other sessions.
_PAGE = """
    WITH due AS (
        SELECT i.session, i.epoch, d.* FROM inboxes i,
        LATERAL (SELECT coalesce(($2::jsonb -> i.session ->> i.epoch::text)::bigint,
                                 CASE WHEN $3 THEN 0 ELSE i.cursor END)) AS s(sent),
        LATERAL (SELECT row_number() OVER (ORDER BY seq) AS turn, seq, message_id, priority, expires_at, alert, head,
                        signal, from_person
                 FROM deliveries WHERE recipient = i.session AND settled_at IS NULL AND seq > s.sent
                 ORDER BY seq LIMIT $4) d
        WHERE i.host = $1 AND i.last_seq > s.sent AND i.pending + i.pending_quiet > 0
        ORDER BY turn, session LIMIT $4
    ), sized AS (
        SELECT due.*, m.sent_at, m.tail, count(*) OVER () AS found,
               sum(octet_length(m.tail)) OVER (ORDER BY turn, session) - octet_length(m.tail) AS ahead
        FROM due JOIN messages m ON m.id = due.message_id
    )
    SELECT session, epoch, seq, message_id::text AS id, priority, alert, signal, from_person, head || tail AS envelope,
           date_part('epoch', sent_at) AS sent_at, date_part('epoch', expires_at) AS expires_at, found
    FROM sized WHERE ahead < $5 ORDER BY turn, session
"""
_WAITING = "SELECT session FROM inboxes WHERE session = ANY($2) AND host = $1 AND pending + pending_quiet > 0"
_DIRECTIVES = """
    SELECT number, kind, session, message_id::text AS id, seq, epoch FROM directives
    WHERE host = $1 ORDER BY number LIMIT $2
"""
_WORKER_REQUESTS = "SELECT true FROM worker_requests WHERE host = $1 AND NOT taken AND due_at > clock() LIMIT 1"


class Stream:
    def __init__(self, database: Database, wakeups: Wakeups, origin: Origin, *, replay: bool) -> None:
        """Start from each inbox's cursor; or with `replay`, from its oldest unsettled delivery."""
        self._database, self._wakeups = database, wakeups
        self._origin, self._host, self._replay = origin, origin.host, replay
        self._sent: dict[str, dict[str, int]] = {}  # for each session and epoch, the last number
        self._prune_at = _FEW_SESSIONS
        self._sent_directives: set[int] = set()
        self._claims = ClaimFeed(database, wakeups, origin.host)
        self._caught_up = False
        self._ticket: daemons.Ticket | None = None  # absent for a probe, which commits nothing
        self._ended_here = False

    async def attach_daemon(self, presented: str, peer: str) -> None:
        """Exchange a daemon's last ticket for a new one. That also ends a rotation of its credential."""

        async def attach(tx: Tx) -> daemons.Ticket:
            await hosts.confirm(tx, self._origin.secret)
            return await daemons.attach(tx, self._host, presented, peer)

        self._ticket = await self._database.transact(attach)
        self._replay |= self._ticket.replay

    async def detach_daemon(self) -> None:
        """Record that the daemon has hung up, if it was not this side that ended the stream."""
        if (ticket := self._ticket) and not self._ended_here and self._wakeups.listening.is_set():
            with suppress(RogerError):  # its heartbeat lapses anyway
                await self._database.transact(lambda tx: daemons.detach(tx, self._host, ticket))

    async def events(self) -> AsyncGenerator[Event]:
        """Yield events until any trouble. The host then reconnects, and resumes from what Postgres holds."""
        host, ticket = self._host, self._ticket.value if self._ticket else None
        with self._wakeups.watch(*(topic(host) for topic in _OWN_TOPICS), topics.CREDENTIALS, topics.STREAMS) as watch:
            yield Event(namespace=self._database.namespace, host=host, ticket=ticket, replay=self._replay or None)
            changed = watch.wanted - {topics.notifications(host)}  # a host that has a channel asks when it connects
            while not watch.broken:
                event = await self._read(changed, watch)
                if event is None or watch.broken:  # what was read may be from another run of Postgres
                    break
                if event != Event():
                    yield event
                changed = await watch.next()
        self._ended_here = True

    async def _read(self, changed: set[str], watch: Watch) -> Event | None:
        """Read what Postgres holds on these topics. None ends the stream."""
        event, more = Event(notifications=topics.notifications(self._host) in changed or None), False
        try:
            if topics.CREDENTIALS in changed:
                await hosts.authenticate(self._database, self._origin.secret)
            if topics.daemons(self._host) in changed and await self._database.transact(self._has_new_rival):
                return None
            if topics.mail(self._host) in changed:
                event.deliveries, more = await self._page()
            # An answer must not come ahead of the recall of what it has overtaken, whose wakeup may be on its way.
            has_answer = any(_ANSWER.search(delivery.envelope) for delivery in event.deliveries or ())
            if has_answer or topics.directives(self._host) in changed:
                event.directives = await self._directives()
            if topics.worker_requests(self._host) in changed:
                event.worker_requests = await self._has_worker_requests()
            await self._claims.add_to(event, changed, watch)
        except RogerError:
            return None
        if more:
            watch.fire([topics.mail(self._host)])
        elif not self._caught_up:
            event.caught_up = self._caught_up = True
        return event

    async def _page(self) -> tuple[list[Incoming] | None, bool]:
        """Read the next deliveries that this stream has not sent, and say whether more are waiting."""
        async with self._database.connection() as db:
            if len(self._sent) > self._prune_at:  # a stream outlives its sessions, and settled mail is not sent again
                waiting = await db.fetch(_WAITING, self._host, list(self._sent))
                self._sent = {session: self._sent[session] for (session,) in waiting}
                self._prune_at = len(self._sent) + _FEW_SESSIONS
            rows = await db.fetch(_PAGE, self._host, self._sent, self._replay, limits.BATCH_ITEMS, limits.BATCH_BYTES)
        page = []
        for row in rows:
            fields = dict(row)
            found = fields.pop("found")
            page.append(Incoming(**fields))
            self._sent[row["session"]] = {str(row["epoch"]): row["seq"]}
        return page or None, bool(page) and (len(page) < found or found == limits.BATCH_ITEMS)

    async def _directives(self) -> list[Directive] | None:
        """Read the unacknowledged directives that are new here. Numbers commit out of order, so no cursor would do."""
        async with self._database.connection() as db:
            rows = await db.fetch(_DIRECTIVES, self._host, limits.BATCH_ITEMS)
        fresh = [Directive(**row) for row in rows if row["number"] not in self._sent_directives]
        self._sent_directives = {row["number"] for row in rows}
        return fresh or None

    async def _has_worker_requests(self) -> bool | None:
        async with self._database.connection() as db:
            return await db.fetchval(_WORKER_REQUESTS, self._host) or None

    async def _has_new_rival(self, tx: Tx) -> bool:
        return self._ticket is not None and await daemons.has_new_rival(tx, self._host, self._ticket)
