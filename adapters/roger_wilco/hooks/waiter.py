"""The waiter: a process that blocks until there is mail that should wake an idle session, and then rings.

It takes no mail. A ring makes the harness run a hook, which does, so a ring that goes unheard loses nothing.
"""

from __future__ import annotations

import os
import time

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_wilco.channel import Channel
from roger_wilco.hooks.background import detach
from roger_wilco.hooks.call import AGAIN_AFTER
from roger_wilco.hooks.state import HookState, is_running

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    # Given how many rings have gone unanswered, it returns True if this one is sure to be heard.
    Ring = Callable[[HookState, int], bool]

STAYING_SECONDS = 5  # a one-shot run has had its prompt, or has exited, by then

_PEEK = {"moment": "idle", "peek": True, "limit": 1, "againAfter": AGAIN_AFTER, "wait": limits.LONGEST_WAIT}
_FIRST_RETRY, _LONGEST_RETRY = 0.05, 2.0
_FIRST_PAUSE, _LONGEST_PAUSE = 1, 300


def start(state: HookState, ring: Ring, is_busy: Callable[[], bool] = lambda: False) -> None:
    """Leave a waiter behind, unless the session has one."""
    detach(lambda: _keep_ringing(state, ring) if _stays(state, is_busy) else None)


def _stays(state: HookState, is_busy: Callable[[], bool]) -> bool:
    """Return whether the process outlasts its turn. A wake would add a second answer to a one-shot run's output."""
    began = state.read()
    while not began.get("stays"):
        if not state.holds_for(STAYING_SECONDS, lambda known: known.get("prompted") == began.get("prompted")):
            return False
        if not is_busy() and state.read():  # another hook of the user's can hold it up
            state.update(stays=True)
            break
    return True


def _keep_ringing(state: HookState, ring: Ring) -> None:
    unanswered, rung_for = 0, None
    while (lock := state.lock("waiter")) is not None and (waiting := _await_mail(state)):
        os.close(lock)  # the turn may be over before the ring is, and its end must be able to start a waiter
        unanswered, rung_for = unanswered + 1 if waiting == rung_for else 0, waiting
        if ring(state, unanswered):
            return
        state.holds_for(min(_FIRST_PAUSE * 2**unanswered, _LONGEST_PAUSE), bool)


def _await_mail(state: HookState) -> object:
    """Return what is first in line, through any number of daemon restarts. None once the session is over."""
    pause, is_first = _FIRST_RETRY, True
    while is_running(state.pid) and (hello := state.read().get("hello")):
        with Channel(hello, state.config) as channel:
            try:
                # As the runtime, it is hung up on when the harness exits.
                channel.call("listen", {"replace": is_first})
                pause, is_first = _FIRST_RETRY, False
                # A hook may have spoken since the state was read, and this hello would have undone that.
                if state.activity() != hello.get("activity"):
                    continue
                mail = channel.call_once("receive", _PEEK)
                if mail["text"] and (known := state.read()):
                    return known.get("prompted"), mail["notes"], [offer["id"] for offer in mail["offers"]]
                continue
            except RogerError as error:
                if not error.transient:
                    return None
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_RETRY)
    return None
