"""Decides what the alias that a session was launched with means: a role to succeed, a mere name, or nothing."""

from roger_contract import session_variables
from roger_hostd.sessions.roster import Roster
from roger_hostd.sessions.session import Session


def is_first_request(session: Session, alias: str | None) -> bool:
    """Tell whether this is the first that the session's present process has asked for an alias."""
    return session.profile.kind == "agent" and alias not in (None, session.profile.asked_for)


def note(roster: Roster, session: Session, alias: str, *, parent: Session | None, may_succeed: bool) -> None:
    """Record the alias of a launch. `parent` is the agent under whose harness it runs."""
    profile = session.profile
    if parent and parent is not session and alias in (parent.profile.asked_for, parent.profile.launch_alias):
        profile.asked_for = alias  # it has only inherited the variable
        return
    profile.launch_alias = alias
    if may_succeed:  # otherwise it may ask again, as when a run turns out to have a second prompt
        profile.asked_for, profile.seeks_role = alias, not _has_switched(roster, session, alias)


def _has_switched(roster: Roster, session: Session, alias: str) -> bool:
    """Tell whether a harness that was launched with this alias has merely opened another conversation."""
    profile = session.profile
    if not (profile.process and profile.harness in session_variables.BUILT_IN):
        return False
    earlier = roster.by_process(profile.process.pid, besides=session.id)
    return bool(earlier and (earlier.profile.harness, earlier.profile.asked_for) == (profile.harness, alias))
