"""Watches over the claims of `roger lock` while its command runs, since another run may get in once one is lost."""

from __future__ import annotations

import signal
import threading
import time

from roger_contract import addresses
from roger_contract.errors import RogerError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from roger_wilco.channel import Channel, Json

_RECONNECT_SECONDS = 1


class LockWatch:
    def __init__(self, channel: Channel, claim: Json, on_loss: Callable[[str], None]) -> None:
        """Start watching. `claim` is the request that was granted, and `on_loss` is given the cause."""
        self._channel, self._claim, self._on_loss = channel, claim, on_loss
        self._checking = threading.Lock()
        self.has_seen_loss = False
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        """Let no further check begin, for it would take the claims again after their release."""
        self._checking.acquire()

    def _run(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # they must interrupt the main thread
        has_news = False
        while True:
            try:
                has_news |= bool(self._channel.call("listen", {"replace": True})["count"])
                with self._checking:
                    if has_news and (cause := self._loss()):
                        self.has_seen_loss = True
                        return self._on_loss(cause)
                has_news = True
                self._channel.event()
            except RogerError:
                has_news = True
                time.sleep(_RECONNECT_SECONDS)

    def _loss(self) -> str | None:
        """Say why a claim is lost, if one is. One that a restore has only forgotten is taken again."""
        for message in self._channel.call("inbox")["messages"]:
            if _is_notice_of_break(message):
                return str(message["body"])
        try:
            self._channel.call("claim", self._claim)
        except RogerError as error:
            if error.code != "claim_conflict":
                raise
            return error.message
        return None


def _is_notice_of_break(message: Json) -> bool:
    is_notice = addresses.session_of(message["from"]) == addresses.COORDINATOR
    return is_notice and message.get("data", {}).get("notice") == "claim_broken"
