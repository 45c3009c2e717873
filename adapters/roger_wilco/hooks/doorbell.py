"""Registers the doorbell of a harness that has no other way to be woken, or only a slow one.

The daemon then types one line into its pane. The hook for that prompt brings the mail, so evidence stays as it is.
"""

from __future__ import annotations

from roger_contract.errors import RogerError
from roger_wilco import environment
from roger_wilco.channel import Channel, hello_for_reconnect
from roger_wilco.hooks import background, server_start, waiter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.hooks.state import HookState

_SECONDS = 10
_HEARD_SECONDS = 2


def install(state: HookState, prompt: str | None) -> None:
    """Register the doorbell in the background. If the daemon is away, the waiter does so when there is mail."""
    background.detach(lambda: register(state, prompt))
    waiter.start(state, lambda state, _unanswered: ring(state, prompt))


def ring(state: HookState, prompt: str | None) -> bool:
    """Have the doorbell ring, and return whether there is no point in trying again."""
    return register(state, prompt) and _ask(state)


def remove(state: HookState) -> None:
    """Take away the doorbell that a session has registered, in the background."""
    if (known := state.read()).get("hasDoorbell"):
        state.update(hasDoorbell=False)
        channel = Channel(hello_for_reconnect(known["hello"]), state.config, _SECONDS)
        background.detach(lambda: channel.call("doorbell", {"off": True}))


def _ask(state: HookState) -> bool:
    """Ask for a ring, since the daemon rings by itself only once, and only for mail. Return whether to stop asking."""
    if not (known := state.read()).get("hasDoorbell"):
        return True
    try:
        with Channel(hello_for_reconnect(known["hello"]), state.config, _SECONDS) as channel:
            return not channel.call("doorbell", {"ring": True}).get("pane")
    except RogerError as error:
        return not error.transient


def register(state: HookState, prompt: str | None) -> bool:
    """Register its pane, once, so that `roger doorbell --off` holds. Return False if that should be tried again."""
    server_start.wait_for_tools(state)
    known, pane = state.read(), environment.pane_to_ring()
    if not (pane and known) or known.get("hasDoorbell"):
        return True
    try:
        with Channel(hello_for_reconnect(known["hello"]), state.config, _SECONDS) as channel:
            channel.call("doorbell", {"pane": pane, "pid": state.pid, "hooked": True, "prompt": prompt})
    except RogerError as error:
        return not error.transient  # as when it has only inherited the variables of a pane
    if state.read():
        state.update(hasDoorbell=True)
    return True


def ring_once(state: HookState) -> bool:
    """Ring for the mail that waits now, and return whether that began a turn, so that a slower way can follow."""
    known, pane = state.read(), environment.pane_to_ring()
    if not (pane and known):
        return False
    try:
        with Channel(hello_for_reconnect(known["hello"]), state.config, _SECONDS) as channel:
            channel.call("doorbell", {"pane": pane, "pid": state.pid, "hooked": True})
            state.holds_for(_HEARD_SECONDS, lambda now: now.get("prompted") == known.get("prompted"))
            channel.call("doorbell", {"off": True})
    except RogerError:
        return False
    return state.read().get("prompted") != known.get("prompted")
