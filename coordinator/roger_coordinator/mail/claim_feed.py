"""Gives a host's stream the path claims of the workspaces that it has sessions in: all, and then each change."""

from functools import partial

from roger_contract.models.claims import ClaimPlace
from roger_contract.models.link import Event
from roger_coordinator.db import topics
from roger_coordinator.db.database import Database, Tx
from roger_coordinator.db.wakeups import Wakeups, Watch
from roger_coordinator.work import claims
from roger_coordinator.work.locked_claims import view

# The recursion visits each workspace once, however many sessions the host has in it.
_WORKSPACES = """
    WITH RECURSIVE found(workspace) AS (
        SELECT min(workspace) FROM sessions WHERE host = $1 AND standing <> 'ended'
        UNION ALL
        SELECT (SELECT min(workspace) FROM sessions WHERE host = $1 AND standing <> 'ended' AND workspace > f.workspace)
        FROM found f WHERE f.workspace IS NOT NULL
    )
    SELECT workspace FROM found WHERE workspace IS NOT NULL
"""
_VERSIONS = "SELECT scope, version FROM claim_scopes WHERE scope = ANY($1)"
_CHANGES = """
    SELECT n.version, n.key AS changed_key, c.* FROM claim_changes n
    LEFT JOIN LATERAL (SELECT * FROM claim_states WHERE scope = n.scope AND key = n.key LIMIT 1) c
           ON c.expires_at > clock()
    WHERE n.scope = $1 AND n.version > $2
"""


class ClaimFeed:
    def __init__(self, database: Database, wakeups: Wakeups, host: str) -> None:
        self._database, self._wakeups, self._host = database, wakeups, host
        self._sent: dict[str, int] | None = None  # for each workspace, the last version

    async def add_to(self, event: Event, changed: set[str], watch: Watch) -> None:
        """Put into an event what these topics have brought, and keep the watch on the host's workspaces."""
        if topics.workspaces(self._host) in changed:
            await self._follow_workspaces(event, watch)
        if event.claims is not None or not self._sent:
            return
        for workspace, sent in self._sent.items():
            if (topic := topics.path_claims(workspace)) in changed:
                read = partial(self._database.transact, partial(_changes, workspace=workspace, after=sent))
                self._sent[workspace], news = await self._wakeups.read_together(topic, sent, read)
                event.changed_claims = [*(event.changed_claims or ()), *(news.changed_claims or ())] or None
                event.ended_claims = [*(event.ended_claims or ()), *(news.ended_claims or ())] or None

    async def _follow_workspaces(self, event: Event, watch: Watch) -> None:
        """Start over with all claims, if the host's workspaces are no longer the same."""
        async with self._database.connection() as db:
            workspaces = [row[0] for row in await db.fetch(_WORKSPACES, self._host)]
        if self._sent is not None and workspaces == list(self._sent):
            return
        others = watch.wanted.difference(map(topics.path_claims, self._sent or ()))
        self._wakeups.rewatch(watch, others.union(map(topics.path_claims, workspaces)))

        async def read(tx: Tx) -> None:
            rows = await tx.db.fetch(_VERSIONS, workspaces)  # first, so that no change falls in between
            self._sent = dict.fromkeys(workspaces, 0) | {row["scope"]: row["version"] for row in rows}
            event.workspaces, event.claims = workspaces, await claims.in_workspaces(tx, workspaces)

        await self._database.transact(read)


async def _changes(tx: Tx, workspace: str, after: int) -> tuple[int, Event]:
    """Read a workspace's changes after one version, and the version that they lead to."""
    rows = await tx.db.fetch(_CHANGES, workspace, after)
    return max((row["version"] for row in rows), default=after), Event(
        changed_claims=[view(tx, row) for row in rows if row["key"]],
        ended_claims=[ClaimPlace(workspace=workspace, key=row["changed_key"]) for row in rows if not row["key"]],
    )
