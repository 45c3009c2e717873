"""Handles `hello`, which says whom a connection acts for. This is all the registration that a session needs."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from roger_contract import addresses, session_variables, versions
from roger_contract.errors import RogerError
from roger_contract.models.fields import Kind
from roger_contract.models.local import Hello
from roger_contract.wire import invalid
from roger_hostd.api import impersonation
from roger_hostd.api.caller import SocketCaller
from roger_hostd.doorbell import panes
from roger_hostd.host import Host
from roger_hostd.machine import lineage
from roger_hostd.machine.processes import Process
from roger_hostd.machine.workdirs import Workdir
from roger_hostd.sessions import guidance, launches
from roger_hostd.sessions.session import Profile, Runtime, Session
from roger_hostd.transcripts import formats

_REGISTRATION_SECONDS = 2  # after that the session goes on as a local one, and a heartbeat registers it


async def handle_hello(
    host: Host, connection: Runtime, hello: Hello, peer: versions.Peer, pid: int | None
) -> SocketCaller:
    """Find or make the session that a hello names. An onlooker's is left as it is."""
    _validate(hello)
    workdir = Workdir.of(hello.cwd) if hello.cwd else None
    named = hello.workspace or (
        await host.roster.workspaces.promptly(workdir, _REGISTRATION_SECONDS) if workdir else None
    )
    here = named or (workdir.workspace if workdir else None)
    if hello.command and hello.ephemeral and (script := [process.pid for process in lineage.script_of(pid)]):
        hello = replace(hello, pid=script[-1], partners=script[:-1])
    hello = await _by_pane(host, _by_ancestry(host, hello, pid), workdir)
    impersonation.check_hello(host, hello, pid)
    session = _identify(host, hello, here or "default", is_guess=here != named)
    if not hello.onlooker:
        await _apply_hello(host, session, hello, workdir, pid)
    follows_folder = session.profile.kind != "agent" and (hello.workspace or not session.profile.pinned)
    workspace = here if follows_folder else None
    return SocketCaller(
        host, connection, session, workdir, workspace, hello.follow, peer, pid, hello.command, hello.onlooker
    )


async def _apply_hello(host: Host, session: Session, hello: Hello, workdir: Workdir | None, pid: int | None) -> None:
    """Bring a session up to date with its hello, and register it if need be."""
    hello = _as_resident(session, hello, pid)
    process = Process.find(hello.pid) if hello.pid else None
    holder = session.profile.process
    if hello.exclusive and session.runtime and holder and holder.pid != hello.pid and holder.exists():
        raise RogerError("session_busy", f"This session is open in process {holder.pid}. Close it there, or fork it.")
    await _update_transcript(host, session, hello)
    _update_profile(host, session, hello, workdir, process)
    _note_launch(host, session, hello, pid)
    await _inherit(host, session, hello)
    await _close_left_sessions(host, session, hello, process)
    session.used_at = host.clock()
    host.roster.activate(session)
    if hello.activity:
        await host.heartbeat.set_activity(session, hello.activity)  # before the save, so that they share one
    await host.roster.save_if_possible(session)
    if not host.roster.is_current(session):
        await _register(host, session)
    if process:
        host.heartbeat.exits.watch(process.pid)
        await host.worker_reports.notice(session)
    if hello.taken_back_since is not None:
        await host.evidence.check(session)  # the mail may have reached the transcript only just now
        await host.notes.name_taken_back(session, hello.taken_back_since)
    if hello.rewound:
        session.notify()


def _validate(hello: Hello) -> None:
    if sum(map(bool, (hello.session, hello.person, hello.script, hello.follow))) > 1:
        raise invalid("Name one identity: a session, a script or the person.")
    if hello.session == addresses.COORDINATOR or (hello.session or "").startswith(("user.", "script.", "guest.")):
        raise invalid(f"The session ID {hello.session} is reserved. Choose another.", "session")
    if (hello.ephemeral or hello.cleared or hello.no_transcript) and not hello.pid:
        raise invalid("`ephemeral`, `cleared` and `noTranscript` go by the harness's process, so name its pid.", "pid")
    if hello.pid and not Process.find(hello.pid):
        raise invalid(f"There is no process {hello.pid} on this host.", "pid")
    if hello.transcript:
        formats.validate(hello.transcript)


def _by_ancestry(host: Host, hello: Hello, pid: int | None) -> Hello:
    """Fill in the session of the harness above a command, if that harness does not tell its commands."""
    if hello.harness not in session_variables.MARKERS or hello.session or hello.script or hello.follow:
        return hello
    above = impersonation.agent_above(host, pid)
    if above and above.session.profile.harness == hello.harness:
        return replace(hello, session=above.session.id, person=False)
    return replace(hello, harness=None)  # it runs without our hooks


async def _by_pane(host: Host, hello: Hello, workdir: Workdir | None) -> Hello:
    """Fill in the session of the agent in the hello's pane, if it names none itself."""
    if not (pane := hello.pane) or hello.session or hello.script or hello.follow:
        return hello
    roster = host.roster
    name = (
        await panes.session_for(roster, pane, hello.pid, workdir)
        if hello.pid and not hello.onlooker
        else panes.resident(roster, pane)
    )
    return replace(hello, session=name, person=False) if name else hello


def _identify(host: Host, hello: Hello, workspace: str, *, is_guess: bool) -> Session:
    if hello.follow:
        if followed := host.roster.by_any_process(hello.follow):
            return followed
        raise RogerError("not_found", "No session has named any of these processes as its own.")
    kind: Kind
    if hello.session:
        name, kind, alias = hello.session, "agent", None
    elif hello.person:
        name, kind, alias = addresses.person_session(host.settings.user), "person", host.settings.user
    else:
        alias = hello.script or addresses.DEFAULT_SCRIPT
        name, kind = addresses.script_session(host.settings.host_id, alias), "script"
    session = host.roster.sessions.get(name) or Session(
        Profile(id=name, kind=kind, workspace=workspace, workspace_is_guess=is_guess, launch_alias=alias)
    )
    if not hello.onlooker:
        host.roster.activate(session)
    # A harness that names a cleared session has resumed it. Anybody else has a stale variable.
    return session if hello.pid else host.roster.latest(session)


def _as_resident(session: Session, hello: Hello, pid: int | None) -> Hello:
    """Make a client that is itself the agent its session's process, or a partner of the one that it has."""
    profile = session.profile
    if not (hello.resident and profile.kind == "agent" and not hello.pid and pid and (client := Process.find(pid))):
        return hello
    if profile.exited or not profile.process or not profile.process.exists() or client.same_as(profile.process):
        return replace(hello, pid=pid, partners=[partner.pid for partner in profile.partners if partner.exists()])
    profile.partners = tuple(dict.fromkeys([*filter(Process.exists, profile.partners), client]))
    return hello


async def _update_transcript(host: Host, session: Session, hello: Hello) -> None:
    """Take the hello's word on where evidence is found. A command's never displaces a running harness's."""
    profile = session.profile
    is_settled = profile.process and not profile.exited and (profile.transcript or profile.no_transcript)
    if not (hello.transcript or hello.no_transcript) or (is_settled and not hello.pid):
        return
    transcript = None if hello.no_transcript else hello.transcript
    has_moved = profile.transcript not in (None, transcript)
    if has_moved:
        await host.evidence.check(session)  # what reached the former file still counts
    if has_moved and hello.no_transcript:
        session.offered.clear()  # nothing will prove those, so they must be fetched
    profile.transcript, profile.no_transcript = transcript, hello.no_transcript
    if has_moved:
        host.watcher.follow(session)


def _update_profile(
    host: Host, session: Session, hello: Hello, workdir: Workdir | None, process: Process | None
) -> None:
    profile = session.profile
    is_resumed = bool(process and (profile.exited or not process.same_as(profile.process)))
    # A resumed conversation has all that its transcript has. One that keeps none may be a new conversation.
    if (is_resumed and not profile.transcript) or (not is_resumed and (hello.remind or hello.rewound)):
        guidance.note_lost(profile, host.clock())
    if process:
        # Runs that chose the same session ID share it, and the first to exit must not end it.
        earlier = [profile.process, *profile.partners] if hello.command and profile.ephemeral else []
        partners = dict.fromkeys([*earlier, *map(Process.find, hello.partners or ())])
        profile.partners = tuple(other for other in partners if other and other != process and other.exists())
        if not process.same_as(profile.process):
            profile.process, profile.ephemeral, profile.activity = process, False, None
            profile.asked_for = None
            session.offered.clear()  # whatever the last process was handed died with it
        if profile.exited or host.roster.by_process(process.pid) is not session or not profile.process_named_at:
            profile.process_named_at = max(host.clock(), host.roster.sessions.last_named_at() + 0.001)
        profile.successor = None
    elif profile.exited and not _is_left_behind(profile):
        profile.process, profile.ephemeral = None, False
    if process or not profile.process:
        profile.exited, profile.farewell = False, None
    profile.ephemeral = profile.ephemeral if hello.ephemeral is None else hello.ephemeral
    profile.harness = hello.harness or profile.harness
    profile.remind |= hello.remind or hello.rewound
    profile.rewound |= hello.rewound
    profile.display_name = profile.display_name or hello.display_name
    # `cd /tmp && roger send` does not move an agent there.
    if workdir and (process or not profile.folder or (workdir.git_dir and not profile.process)):
        profile.folder, profile.branch = workdir.folder, workdir.branch


def _is_left_behind(profile: Profile) -> bool:
    """Tell whether a client that names no process must be one that its harness left behind, as a background job is.

    These harnesses name their process when they resume. Such a client must not make the session look live again.
    """
    return bool(profile.process) and profile.harness in session_variables.BUILT_IN - {"muse"}


def _note_launch(host: Host, session: Session, hello: Hello, pid: int | None) -> None:
    """Take the alias that a hello names. Where a harness has named its process, its commands have no say in that."""
    profile = session.profile
    if hello.alias and launches.is_first_request(session, hello.alias):
        above = impersonation.agent_above(host, hello.pid or pid)
        may_succeed = bool(hello.pid or not profile.process) and not (hello.one_shot or profile.ephemeral)
        launches.note(
            host.roster, session, hello.alias, parent=above.session if above else None, may_succeed=may_succeed
        )


async def _inherit(host: Host, successor: Session, hello: Hello) -> None:
    """Make this session the successor of the one that was cleared to start it, if there is one."""
    former = host.roster.sessions.get(hello.succeeds or "")
    if hello.cleared and hello.pid:
        former = former or host.roster.by_process(hello.pid, besides=successor.id)
    if former is None or former is successor or former.profile.successor or host.roster.latest(successor) is former:
        return
    # What reached the old transcript must be known, or the successor would be shown it again.
    await host.evidence.check(former)
    await host.reporter.caught_up()
    former.profile.successor, former.profile.exited, former.profile.farewell = successor.id, True, None
    successor.profile.succeeds, successor.profile.remind = former.id, True
    successor.profile.succeeds_at = former.profile.succeeds_at  # after a restore, it has yet to inherit itself
    successor.profile.launch_alias = former.profile.launch_alias
    successor.profile.doorbell, former.profile.doorbell = former.profile.doorbell, None
    await host.roster.save_if_possible(former)


async def _close_left_sessions(host: Host, session: Session, hello: Hello, process: Process | None) -> None:
    """Close the sessions that the harness has left. One that another process has taken up since stays open."""
    for left in filter(None, map(host.roster.sessions.get, hello.left or ())):
        if left is not session and not left.profile.exited and process and process.same_as(left.profile.process):
            await host.heartbeat.leave(left)


async def _register(host: Host, session: Session) -> None:
    """Register a session, without keeping its harness waiting for a coordinator that is slow or away."""
    if host.link.problem and host.link.problem.transient and session.profile.alias:
        return
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(_REGISTRATION_SECONDS):
                await host.roster.register(session)
    except RogerError as error:
        if error.code == "session_busy":
            await host.evidence.check(session)  # evidence from its time here still counts
            raise
    if not host.roster.is_current(session):
        host.heartbeat.wakeup.set()
