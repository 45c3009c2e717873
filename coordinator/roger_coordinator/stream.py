"""One host's event stream.

It reads a page only when the last one has been written to the socket, and holds no connection in
between. A slow host therefore costs one page of memory, and delays nobody else.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_contract.models.claims import Claim
from roger_contract.models.link import Directive, Event, Incoming
from roger_coordinator import topics
from roger_coordinator.database import Database, Tx
from roger_coordinator.handover import Bundle, framed
from roger_coordinator.trust import daemons, hosts
from roger_coordinator.wakeups import Wakeups, Watch
from roger_coordinator.work import claims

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
_FEW_SESSIONS = 64
_PING = "ping"
_DIRECTIVES = """
    SELECT number, kind, session, message_id::text AS id, seq, epoch FROM directives
    WHERE host = $1 ORDER BY number LIMIT $2
"""


class Stream:
    def __init__(self, database: Database, wakeups: Wakeups, host: str, credential: str, *, replay: bool) -> None:
        """With `replay`, it starts from each inbox's oldest unsettled delivery, and not from its cursor."""
        self._database, self._wakeups = database, wakeups
        self._host, self._credential, self._replay = host, credential, replay
        self._sent: dict[str, dict[str, int]] = {}  # for each session and epoch, the last number
        self._thin_at = _FEW_SESSIONS
        self._caught_up = False
        self._directed: set[int] = set()
        self._directed_at = time.monotonic()  # an earlier stream may have carried some
        self._daemon: daemons.Attachment | None = None  # absent for a probe, which commits nothing

    async def attach(self, ticket: str, peer: str) -> None:
        async def attach(tx: Tx) -> daemons.Attachment:
            await hosts.confirm(tx, self._credential)
            return await daemons.attach(tx, self._host, ticket, peer)

        self._daemon = await self._database.transact(attach)
        self._replay |= self._daemon.replay

    async def frames(self) -> AsyncIterator[bytes]:
        """Ends on any trouble. The host then reconnects, and resumes from what Postgres holds."""
        mail, ticket = topics.mail(self._host), self._daemon.ticket if self._daemon else None
        others = (topics.directives(self._host), topics.daemons(self._host), topics.PATH_CLAIMS, topics.CREDENTIALS)
        with self._wakeups.watch(mail, *others) as watch, _pinged(watch):
            namespace, replay = self._database.namespace, self._replay or None
            yield framed(Event(namespace=namespace, host=self._host, ticket=ticket, replay=replay))
            fired = set(watch.wanted)
            while not watch.broken:
                if watch.bundles and not fired and self._is_next(watch.bundles[0]):
                    yield watch.bundles.popleft().framed()
                else:
                    if watch.bundles:
                        watch.bundles.clear()
                        fired.add(mail)
                    event = await self._read(fired, watch)
                    if event is None or watch.broken:  # what was read may be from another run of Postgres
                        return
                    if event.deliveries or event != Event():
                        yield framed(event)
                    elif _PING in fired:
                        yield b": ping\n\n"
                if watch.bundles:
                    watch.fire(())
                fired = await watch.next()

    async def _read(self, fired: set[str], watch: Watch) -> Event | None:
        """What Postgres holds on these topics. None ends the stream."""
        event, more = Event(), False
        try:
            if topics.CREDENTIALS in fired:
                await hosts.authenticate(self._database, self._credential)
            if topics.daemons(self._host) in fired and not await self._database.transact(self._is_unchallenged):
                return None
            if topics.mail(self._host) in fired:
                event.deliveries, more = await self._page()
            if topics.directives(self._host) in fired:
                event.directives = await self._directives()
            if topics.PATH_CLAIMS in fired:
                event.claims = await self._wakeups.read_together(topics.PATH_CLAIMS, self._path_claims)
        except RogerError:
            return None
        if more:
            watch.fire([topics.mail(self._host)])
        elif not self._caught_up:
            event.caught_up = self._caught_up = True
        return event

    async def _is_unchallenged(self, tx: Tx) -> bool:
        return self._daemon is None or await daemons.is_unchallenged(tx, self._host, self._daemon)

    async def _path_claims(self) -> list[Claim]:
        return await self._database.transact(lambda tx: claims.active(tx, paths_only=True))

    def _is_next(self, bundle: Bundle) -> bool:
        """Unless a delivery would leave a gap, or may have been recalled already. If so, they count as sent."""
        if bundle.began <= self._directed_at or len(self._sent) > self._thin_at:
            return False
        reached: dict[str, Incoming] = {}
        for delivery in bundle.deliveries:
            if (session := delivery.session) not in reached:
                sent = self._sent.get(session, {}).get(str(delivery.epoch), 0)
                if not (
                    delivery.seq == sent + 1 or (delivery.seq > sent and (session, delivery.seq) in bundle.leading)
                ):
                    return False
            reached[session] = delivery
        self._sent |= {session: {str(last.epoch): last.seq} for session, last in reached.items()}
        return True

    async def _page(self) -> tuple[list[Incoming] | None, bool]:
        async with self._database.connection() as db:
            if len(self._sent) > self._thin_at:  # a stream outlives its sessions. Settled mail is not sent again anyway
                waiting = await db.fetch(_WAITING, self._host, list(self._sent))
                self._sent = {session: self._sent[session] for (session,) in waiting}
                self._thin_at = len(self._sent) + _FEW_SESSIONS
            rows = await db.fetch(_PAGE, self._host, self._sent, self._replay, limits.BATCH_ITEMS, limits.BATCH_BYTES)
        page = []
        for row in rows:
            fields = dict(row)
            found = fields.pop("found")
            page.append(Incoming(**fields))
            self._sent[row["session"]] = {str(row["epoch"]): row["seq"]}
        return page or None, bool(page) and (len(page) < found or found == limits.BATCH_ITEMS)

    async def _directives(self) -> list[Directive] | None:
        """Numbers commit out of order, so this goes by what is still unacknowledged, and not by a cursor."""
        async with self._database.connection() as db:
            rows = await db.fetch(_DIRECTIVES, self._host, limits.BATCH_ITEMS)
        fresh = [Directive(**row) for row in rows if row["number"] not in self._directed]
        self._directed = {row["number"] for row in rows}
        if fresh:
            self._directed_at = time.monotonic()
        return fresh or None


@contextmanager
def _pinged(watch: Watch) -> Iterator[None]:
    async def ping() -> None:
        while True:
            await asyncio.sleep(limits.PING_SECONDS)
            watch.fire([_PING])

    pinging = asyncio.create_task(ping())
    try:
        yield
    finally:
        pinging.cancel()
