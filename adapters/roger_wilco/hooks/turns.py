"""Watches a turn for the changes that fire no hook, such as Esc in Claude Code or a failed request in Codex.

Without this, a session whose turn ended that way would count as working, and never be woken.
"""

from __future__ import annotations

import os

from roger_wilco.hooks.background import detach
from roger_wilco.hooks.call import HookCall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from roger_wilco.channel import Json

_LOOK_SECONDS = 15  # a look can cost a fifth of a second, and most turns are over before the first
_GRACE_SECONDS = 5  # whoever has just pressed Esc gets to speak first
# The true activity, by what a look says and what the hooks said. No hook fires at an answer, nor at every dialog.
_CORRECTIONS: dict[tuple[str | None, str | None], str] = {
    ("busy", "waiting"): "working",
    ("waiting", "working"): "waiting",
}


def watch(call: HookCall, look: Callable[[], str | None], on_end: Callable[[], None]) -> None:
    """Call `on_end` if the turn ends with no hook. `look` says idle, busy, waiting or anything else."""
    detach(lambda: on_end() if _ends_unannounced(call, look) else None)


def _ends_unannounced(call: HookCall, look: Callable[[], str | None]) -> bool:
    if (lock := call.state.lock("turn")) is None:
        return False
    try:
        looked_idle = False
        while call.state.holds_for(_GRACE_SECONDS if looked_idle else _LOOK_SECONDS, is_in_turn):
            before, status = call.state.read(), look()
            if status == "idle" and looked_idle and call.correct(before, "idle"):
                return True
            if corrected := _CORRECTIONS.get((status, call.state.activity())):
                call.correct(before, corrected)
            looked_idle = status == "idle"
        return False
    finally:
        os.close(lock)


def is_in_turn(known: Json) -> bool:
    return known["hello"].get("activity") not in (None, "idle")
