"""Keeps a command that runs under an agent's harness from acting as the person, whose mail agents obey.

A client is under a harness if it descends from the process of a live session of a built-in one, or carries that
session's variable. Both come from the kernel, so the rule is the same for every client of the socket.
"""

from dataclasses import dataclass

from roger_contract import limits, session_variables
from roger_contract.errors import RogerError
from roger_contract.models.local import Hello
from roger_hostd.host import Host
from roger_hostd.machine import lineage
from roger_hostd.sessions.session import Session

_UNWATCHED_SECONDS = limits.HOUR  # how long a session that names no process counts as live after its last use


@dataclass(frozen=True)
class AgentAbove:
    """The session under whose harness a client runs."""

    session: Session
    variable: str | None = None  # set if nothing else ties the client to it


def agent_above(host: Host, pid: int | None) -> AgentAbove | None:
    """Find the session under whose harness a process runs. The nearest ancestor comes before any variable."""
    roster, now = host.roster, host.clock()
    agents = [session for session in roster.sessions.loaded() if _is_live_built_in(session, now)]
    if not agents:
        return None
    for ancestor in lineage.ancestry(pid)[1:]:
        if found := [session for session in agents if ancestor.same_as(session.profile.process)]:
            return AgentAbove(max(found, key=lambda session: session.profile.process_named_at))
    variables = lineage.variables_of(pid)
    for variable in session_variables.BY_HARNESS.values():
        named = roster.sessions.get(variables.get(variable, ""))
        if named and (session := roster.latest(named)) in agents:
            process = session.profile.process
            if not process or process.exists():
                return AgentAbove(session, variable)
    return None


def check_hello(host: Host, hello: Hello, pid: int | None) -> None:
    """Refuse a hello from under a harness, if it asks to be the person or a script of the person's name."""
    if hello.person or (hello.script or "").lower() == host.settings.user.lower():
        forbid(host, pid, "act as the person")


def forbid(host: Host, pid: int | None, what: str) -> None:
    """Refuse something that only a person may do, if the client runs under an agent's harness."""
    if not (above := agent_above(host, pid)):
        return
    profile = above.session.profile
    advice = (
        f"If this is a person's own shell, it has inherited the agent's variable: `unset {above.variable}`."
        if above.variable
        else "A person can do it from a terminal of their own."
    )
    raise RogerError(
        "forbidden",
        f"This runs under the agent {profile.alias or profile.id} ({profile.harness}), so it cannot {what}. "
        f"An agent acts as itself, and asks @me for the rest. {advice}",
    )


def _is_live_built_in(session: Session, now: float) -> bool:
    profile = session.profile
    if profile.exited or profile.harness not in session_variables.BUILT_IN:
        return False
    return bool(profile.process) or now - session.last_used_at < _UNWATCHED_SECONDS
