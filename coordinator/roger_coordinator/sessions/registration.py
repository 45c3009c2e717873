"""Registers sessions (new, moved from another host, or succeeding another), and takes heartbeats."""

from dataclasses import replace

from roger_contract import addresses
from roger_contract.errors import RogerError
from roger_contract.models.link import Beat, Heartbeat, HeartbeatAnswer, Registration
from roger_contract.models.sessions import Identity, Takeover
from roger_contract.wire import invalid
from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory import callers, profiles
from roger_coordinator.directory.callers import CallingSession
from roger_coordinator.directory.entities import Mentions
from roger_coordinator.inboxes import directives
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.sessions import aliases, endings, lapses, presence, roles
from roger_coordinator.trust import daemons
from roger_coordinator.work import claim_changes, loans

_CREATE = """
    WITH session AS (
        INSERT INTO sessions (id, host, kind, evidence, user_name, workspace) VALUES ($1, $2, $3, $4, $5, $6)
    ), presence AS (
        INSERT INTO presence VALUES ($1, clock(), uptime(), clock(), uptime(), false, NULL, uptime())
    )
    INSERT INTO inboxes (session, host, last_seq, cursor)  -- mail may be retained from an earlier registration
    SELECT $1, $2, last, last FROM coalesce((SELECT max(seq) FROM deliveries WHERE recipient = $1), 0) AS last
"""
_REFRESH = """
    WITH inbox AS (UPDATE inboxes SET open = true WHERE session = $1 AND NOT open),
         presence AS (UPDATE presence SET review_up = NULL WHERE session = $1 AND review_up IS NOT NULL)
    UPDATE sessions SET
        harness = coalesce($2, harness), folder = coalesce($3, folder),
        branch = CASE WHEN $3 IS NULL THEN branch ELSE $4 END, user_name = $5,
        evidence = CASE WHEN $6 = 'transcript' OR $8 THEN $6 ELSE evidence END,
        workspace = CASE standing WHEN 'awaited' THEN $7 ELSE workspace END,
        standing = CASE WHEN standing IN ('ended', 'awaited') THEN 'active' ELSE standing END,
        successor = NULL, succession = NULL
    WHERE id = $1
"""
_KNOWN = "SELECT t.*, s.succession FROM session_states t JOIN sessions s USING (id) WHERE id = $1"
_SAME_LAUNCH = "UPDATE sessions SET launch_alias = (SELECT launch_alias FROM sessions WHERE id = $1) WHERE id = $2"
_FIRST_DISPLAY_NAME = "UPDATE sessions SET display_name = $2 WHERE id = $1 AND display_name IS NULL RETURNING true"
_IS_LIVE = "SELECT live_until_up > uptime() FROM presence WHERE session = $1"
_MOVE = """
    WITH session AS (
        UPDATE sessions SET host = $2, former_hosts = array_remove(array_remove(former_hosts, $2), host) || host
        WHERE id = $1
    )
    UPDATE inboxes SET host = $2, epoch = next_after(epoch), cursor = coalesce(
        (SELECT min(seq) - 1 FROM deliveries WHERE recipient = $1 AND settled_at IS NULL), last_seq)
    WHERE session = $1
"""


async def register(tx: Tx, request: Registration) -> Identity:
    session = request.session
    _check_name(request)
    inboxes = await LockedInboxes.locking(tx, filter(None, (session, request.succeeds)))
    known = await tx.db.fetchrow(_KNOWN, session)
    if known is None:
        await _create(tx, request)
    elif request.exited and known["successor"]:
        return await profiles.identity(tx, session)
    elif known["host"] != tx.origin.host:
        await _move_here(inboxes, known)
    await inboxes.lock([session])
    inboxes[session].host = tx.origin.host
    for returning in [inbox.session for inbox in inboxes if inbox.host == tx.origin.host]:  # also the one it succeeds
        await lapses.give_back(inboxes, returning)
    profile = (request.harness, request.folder, request.branch, request.user, request.evidence, request.workspace)
    await tx.db.execute(_REFRESH, session, *profile, request.no_transcript)
    inboxes[session].open = True
    await (presence.mark_exited(tx, [session]) if request.exited else presence.mark_live(tx, [Beat(session)]))
    if request.succeeds and request.succeeds != session:
        await _continue_cleared(inboxes, request.succeeds, session)
    await _set_display_name(tx, request)
    took = await _name(inboxes, request, known)
    if known and (known["host"] != tx.origin.host or request.folder not in (None, known["folder"])):
        await claim_changes.announce_held_by(tx, session)
    tx.changed.update((topics.BOARD, topics.ATTENTION_CAUSES, topics.workspaces(tx.origin.host)))
    await inboxes.flush()
    return replace(await profiles.identity(tx, session), took=took)


async def register_person(tx: Tx, caller: CallingSession) -> None:
    """Register the caller's user, so that mail for `@me` does not bounce because they have never run a command."""
    person = addresses.person_session(caller.user)
    await _create(tx, Registration(session=person, workspace=caller.workspace, kind="person", user=caller.user))
    if await aliases.try_assign(tx, person, caller.workspace, caller.user):
        await aliases.assign_any(tx, person, caller.workspace)


async def register_placeholder(tx: Tx, session: str, host: str) -> None:
    """Keep a place for the mail of a session that a restore has forgotten. A forgotten host returns as revoked."""
    await tx.db.execute("INSERT INTO hosts (name) VALUES ($1) ON CONFLICT DO NOTHING", host)
    await tx.db.execute(_CREATE, session, host, callers.kind_of(session), "token", addresses.ME, "unknown")
    await tx.db.execute("UPDATE sessions SET standing = 'awaited' WHERE id = $1", session)


async def register_guest(tx: Tx, session: str) -> None:
    await tx.db.execute(_CREATE, session, addresses.GUEST_HOST, "guest", "token", "", addresses.GUEST_WORKSPACE)


async def heartbeat(tx: Tx, beat: Heartbeat) -> HeartbeatAnswer:
    others = await daemons.record_heartbeat(tx)
    known = await presence.mark_live(tx, beat.live)
    await presence.record_heartbeat(tx, beat.live)
    # A clone finds none of the processes that its copy of the state names. Ending them would expire their mail.
    postponed = [] if others.alone else beat.ended
    exited = await presence.mark_exited(tx, beat.gone + ([] if others.clones else beat.ended))
    await loans.wake_on_exit(tx, exited)
    if ended := exited.intersection(beat.ended).difference(postponed):
        await endings.end(tx, ended, "its recipient ended")
    tx.changed.update((topics.BOARD, topics.ATTENTION_CAUSES))
    unknown = [b.session for b in beat.live if b.session not in known]
    return HeartbeatAnswer(unknown=unknown, postponed=postponed, clones=others.clones)


def _check_name(request: Registration) -> None:
    if request.session == addresses.COORDINATOR:
        raise invalid(f"The session ID {request.session} is reserved for notices. Choose another.", "session")
    if addresses.is_guest(request.session):
        raise invalid("Session IDs that start with `guest.` are reserved for Nostr keys. Choose another.", "session")
    if addresses.is_person(request.session) != (request.kind == "person"):
        raise invalid("A person's session ID starts with `user.`, and no other does.", "session")


async def _create(tx: Tx, new: Registration) -> None:
    await tx.db.execute(_CREATE, new.session, tx.origin.host, new.kind, new.evidence, new.user, new.workspace)
    tx.changed.add(topics.NAMES)


async def _move_here(inboxes: LockedInboxes, known: Row) -> None:
    tx, session = inboxes.tx, known["id"]
    # Uptime is asked too, or a heartbeat from when the clock was days ahead would stand for days.
    is_live = known["live"] and await tx.db.fetchval(_IS_LIVE, session)
    if is_live and known["kind"] != "person":  # a person is wherever they last ran a command
        raise RogerError(
            "session_busy",
            f"{tx.address(session)} is live on the host {known['host']}. Close it there; "
            f"it can resume here at most {tx.policy.live_seconds} s after that host last vouched for it.",
        )
    if session not in inboxes:  # it was registered a moment ago, after the lock was tried
        await inboxes.lock([session])
    await directives.issue(tx, [directives.moved(inboxes[session])])
    await tx.db.execute(_MOVE, session, tx.origin.host)
    tx.changed.update((topics.mail(tx.origin.host), topics.workspaces(known["host"])))


async def _continue_cleared(inboxes: LockedInboxes, former: str, session: str) -> None:
    tx = inboxes.tx
    if inboxes.is_open(former) and inboxes[former].host == tx.origin.host:
        await tx.db.execute(_SAME_LAUNCH, former, session)
        await endings.transfer_to_successor(inboxes, former, session)


async def _name(inboxes: LockedInboxes, request: Registration, before: Row | None) -> Takeover | None:
    """Give a session the role or the alias that it asks for, or else another, and say why."""
    tx, session, wanted = inboxes.tx, request.session, request.alias
    row = await tx.db.fetchrow("SELECT * FROM sessions WHERE id = $1", session)
    assert row is not None
    alias, workspace, refusal, took = row["alias"], row["workspace"], None, None
    if wanted and request.seeks_role and request.kind == "agent":
        took = await roles.seek(inboxes, request, workspace, alias)
        alias = wanted if took else alias
    if wanted and (wanted != row["launch_alias"] or not alias):
        await tx.db.execute("UPDATE sessions SET launch_alias = $2 WHERE id = $1", session, wanted)
        refusal = None if alias == wanted else await aliases.try_assign(tx, session, workspace, wanted)
        alias = alias if refusal else wanted
    alias = alias or await aliases.assign_any(tx, session, workspace)
    if before and before["succession"] and before["successor"] and not took:
        await roles.tell_of_succession(inboxes, session, alias, before)
    elif refusal and request.kind == "agent":
        inboxes.add_notice(session, "alias_conflict", f"Your alias is {alias}. {refusal.message}", quiet=True)
    return took


async def _set_display_name(tx: Tx, request: Registration) -> None:
    """Set the display name of a launch, unless there is one: a later registration is a replay."""
    if request.display_name and await tx.db.fetchval(_FIRST_DISPLAY_NAME, request.session, request.display_name):
        mentions = Mentions(tx)
        mentions.add("name", request.session, request.display_name, request.display_name)
        await mentions.apply()
