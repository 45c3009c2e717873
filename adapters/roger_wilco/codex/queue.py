"""Wakes an idle Codex with `codex queue`.

Only a fixed line is queued, and the hook for that prompt brings the mail. Codex's queue cannot take a message back,
keeps it through Esc, and would give a body the standing of the user's own words.
"""

from roger_contract.wake_line import WAKE_LINE
from roger_wilco.hooks.background import run_harness
from roger_wilco.hooks.state import HookState


def ring(state: HookState, _unanswered: int) -> bool:
    return run_harness("codex", state.pid, "queue", "--thread", state.session, "--message", WAKE_LINE) is not None
