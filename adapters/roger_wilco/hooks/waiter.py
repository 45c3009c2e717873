"""The waiter: a process that outlives its hook, and blocks until there is mail that should wake the session."""

from __future__ import annotations

import time

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_wilco.channel import Channel
from roger_wilco.hooks.slate import Slate, is_running
from roger_wilco.hooks.visit import AGAIN_AFTER

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0


def await_mail(slate: Slate, **options: object) -> str | None:
    """The text to wake the session with, through any number of daemon restarts. None once the session is over."""
    request = {"moment": "idle", "againAfter": AGAIN_AFTER, "wait": limits.LONGEST_WAIT, **options}
    pause, is_first = _FIRST_PAUSE, True
    while is_running(slate.pid) and (hello := slate.read().get("hello")) and hello["transcript"]:
        with Channel(hello, slate.config) as line:
            try:
                # As the runtime, it is hung up on when the harness exits.
                line.call("listen", {"replace": is_first})
                pause, is_first = _FIRST_PAUSE, False
                # A hook may have spoken since the slate was read, and this hello would have undone that.
                if slate.activity() != hello.get("activity"):
                    continue
                if text := line.call("receive", request)["text"]:
                    return str(text) if slate.read() else None
                continue
            except RogerError as error:
                if not error.transient:
                    return None
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
    return None
