"""Finds the session that a pane belongs to, and registers a pane as a doorbell."""

import os
import re
from dataclasses import replace

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_contract.models.doorbell import Doorbell, Pane
from roger_contract.wire import invalid
from roger_hostd.doorbell import occupant, ringing
from roger_hostd.doorbell.obstacle import Obstacle
from roger_hostd.machine.workdirs import Workdir
from roger_hostd.sessions.bell import Bell
from roger_hostd.sessions.roster import Roster
from roger_hostd.sessions.session import Session

_IDS = {"tmux": r"%[0-9]{1,9}", "cmux": r"[A-Za-z0-9][A-Za-z0-9:_-]{0,63}"}


def resident(roster: Roster, pane: Pane) -> str | None:
    """Return the session whose agent runs in this pane. Once that has exited, the pane is the user's again."""
    found = _registered(roster, pane)
    return found[0].id if found and found[1].program.process.exists() else None


async def session_for(roster: Roster, pane: Pane, pid: int, workdir: Workdir | None) -> str:
    """Choose a session ID for an agent that has none. One that is restarted in the same pane gets its old one."""
    program = (await _bell(Doorbell(pane=pane, pid=pid))).program
    if known := roster.by_process(pid):
        return known.id
    if found := _registered(roster, pane):
        session, former = found[0], found[1].program
        is_alike = former.name == program.name and session.profile.folder == (workdir and workdir.folder)
        if is_alike and not (former.process.exists() or session.profile.harness):
            return session.id
    return ids.mint()


async def register(roster: Roster, session: Session, request: Doorbell) -> Bell:
    if session.profile.kind != "agent":
        raise invalid("A doorbell wakes an agent. For your own mail, set notifyCommand in the host's config.")
    bell = await _bell(request)
    if former := session.profile.doorbell:
        bell = replace(bell, nudged=former.nudged)
        if former.program.process.same_as(bell.program.process):  # a new process has seen no ring
            bell = replace(bell, rung=former.rung, last_outcome=former.last_outcome)
    other = _registered(roster, bell.pane)
    if other:
        other[0].profile.doorbell = None
    session.profile.doorbell = bell
    if other:
        await roster.save(other[0])
    return bell


async def _bell(request: Doorbell) -> Bell:
    pane = request.pane
    if not (pane and request.pid):
        raise invalid("A doorbell needs the pane, and the pid of the agent that runs in it.", "pid" if pane else "pane")
    if not re.fullmatch(_IDS[pane.terminal], pane.id):
        raise invalid(f"{pane.id[:40]!a} is not the ID of a pane in {pane.terminal}.", "pane.id")
    if pane.workspace and not re.fullmatch(_IDS["cmux"], pane.workspace):
        raise invalid(f"{pane.workspace[:40]!a} is not the ID of a workspace in cmux.", "pane.workspace")
    if pane.program and not (os.path.isabs(pane.program) and os.path.basename(pane.program) == pane.terminal):
        raise invalid(f"The program must be an absolute path that ends in /{pane.terminal}.", "pane.program")
    try:
        bell = Bell(pane, await occupant.describe(request.pid), request.prompt, request.hooked)
        await ringing.TERMINALS[pane.terminal](bell).confirm()
    except Obstacle as obstacle:
        code = "validation_failed" if obstacle.lasting else "unavailable"
        advice = "Have the agent itself run `roger doorbell`, in its pane." if obstacle.lasting else "Mend that first."
        raise RogerError(code, f"No doorbell can ring in {pane.id}: {obstacle.reason}. {advice}") from None
    return bell


def _registered(roster: Roster, pane: Pane) -> tuple[Session, Bell] | None:
    for session in roster.sessions.mentioning(pane.id):
        if (bell := session.profile.doorbell) and bell.is_in(pane):
            return session, bell
    return None
