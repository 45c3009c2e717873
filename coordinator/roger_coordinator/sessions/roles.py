"""Passes a role, which is an agent's alias with all that it holds, from an absent session to the one that asks."""

from dataclasses import replace

from roger_contract import limits
from roger_contract.models.link import Registration, RollCall, RollCalled
from roger_contract.models.sessions import Takeover
from roger_coordinator.db import topics
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.sessions import aliases, endings

# Only another host is asked. The asking one has reported its own sessions' exits already.
_CALL = """
    INSERT INTO directives (host, kind, session)
    SELECT s.host, 'roll_call', s.id FROM aliases a
    JOIN sessions s ON (s.id, s.alias, s.workspace) = (a.session, a.name, a.workspace)
    JOIN presence p ON p.session = s.id JOIN hosts h ON h.name = s.host
    WHERE (a.workspace, a.name) = ($1, $2) AND s.kind = 'agent' AND s.host <> $3 AND NOT p.exited
      AND h.reachable_until_up > uptime()
    RETURNING number, host
"""
_UNANSWERED = """
    SELECT d.number, d.host FROM directives d JOIN presence p USING (session) JOIN hosts h ON h.name = d.host
    WHERE d.number = $1 AND NOT p.exited AND h.reachable_until_up > uptime()
"""
# Restarts the reminder and stall timers of a role's tasks, so that its successor is not blamed for earlier silence.
_START_AFRESH = """
    WITH task AS (
        UPDATE tasks SET moved_up = uptime(), reminded_up = NULL, silence_told = false, stall_told = false
        WHERE id IN (SELECT id FROM open_tasks WHERE owner = $1)
    )
    UPDATE sessions SET succession = $2 WHERE id = $1
"""
_FORMERS = """
    SELECT id, succession FROM sessions JOIN presence ON session = id
    WHERE successor = $1 ORDER BY succession IS NULL, seen_at DESC LIMIT $2
"""
_FORGOTTEN = """
    SELECT id FROM sessions JOIN presence ON session = id
    WHERE id = ANY($1) AND id <> $2 AND kind = 'agent' AND (standing = 'awaited' OR exited AND standing <> 'ended')
"""


async def roll_call(tx: Tx, request: RollCall) -> RollCalled | Blocked[RollCalled]:
    """Ask the host of an alias's holder whether that still runs, or wait for the answer to such a question."""
    if request.number is None:
        if asked := await tx.db.fetchrow(_CALL, request.workspace, request.alias, tx.origin.host):
            tx.changed.add(topics.directives(asked["host"]))
        return RollCalled(number=asked["number"] if asked else None)
    if asked := await tx.db.fetchrow(_UNANSWERED, request.number):
        return Blocked([topics.directives(asked["host"]), topics.WAITS], RollCalled(number=asked["number"]))
    return RollCalled()


async def succeed(
    inboxes: LockedInboxes, session: str, workspace: str, name: str, *, take: bool = False
) -> Takeover | None:
    """Make an agent the successor of an alias's holder, if that has exited; with `take`, if it is absent at all."""
    tx = inboxes.tx

    def is_vacant(holder: Row | None) -> bool:
        if not holder or holder["id"] == session or holder["kind"] != "agent":
            return False
        is_present_name = (holder["workspace"], holder["alias"]) == (workspace, name)
        return is_present_name and bool(holder["is_absent" if take else "exited"])

    if not is_vacant(holder := await aliases.holder(tx, workspace, name)):
        return None
    assert holder is not None
    await inboxes.lock([holder["id"]])
    if not is_vacant(holder := await aliases.holder(tx, workspace, name)):  # it resumed before we had the lock
        return None
    assert holder is not None
    await tx.db.execute(_START_AFRESH, holder["id"], "exited" if holder["exited"] else "absent")
    await endings.transfer_to_successor(inboxes, holder["id"], session)
    tx.changed.update((topics.NAMES, topics.WAITS, topics.TIMERS))
    return Takeover(address=tx.address(holder["id"]), waiting=holder["undelivered"], succeeded=True)


async def seek(inboxes: LockedInboxes, request: Registration, workspace: str, alias: str | None) -> Takeover | None:
    """Have a session that was just launched succeed to the role that it asks for, and describe what it has taken over.

    If it has that alias already, this may be a repeat whose first answer was lost, and so gets that answer.
    """
    tx, session, wanted = inboxes.tx, request.session, request.alias or ""
    took = await succeed(inboxes, session, workspace, wanted)
    if not took and alias != wanted:
        return None
    await inboxes.lock(request.formers or ())
    for (former,) in await tx.db.fetch(_FORGOTTEN, request.formers, session) if request.formers else ():
        await tx.db.execute(_START_AFRESH, former, "exited")
        await endings.transfer_to_successor(inboxes, former, session, with_name=False)
    formers = await tx.db.fetch(_FORMERS, session, limits.FORMERS)
    if not (formers and formers[0]["succession"]):
        return None
    took = took or Takeover(address=tx.address(formers[0]["id"]), waiting=0, succeeded=True)
    return replace(took, formers=[row["id"] for row in formers])


async def tell_of_succession(inboxes: LockedInboxes, session: str, alias: str, before: Row) -> None:
    """Tell a session that has come back that its role has passed on. One that never exited may be amid its work."""
    heir = await inboxes.tx.db.fetchval("SELECT name_at($1, clock())", before["successor"])
    text = (
        f"While you were away, another session succeeded you as {heir}, with your mail, tasks, claims and rooms. "
        f"Do no more on those tasks. You are now {alias}, at your own address."
    )
    was_running = before["succession"] == "absent"
    inboxes.add_notice(session, "alias_taken", text, quiet=not was_running, urgent=was_running)
