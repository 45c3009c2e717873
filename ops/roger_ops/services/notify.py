"""Tells systemd that this process is ready, alive or stopping: one datagram each, as in sd_notify(3)."""

import asyncio
import os
import socket
from contextlib import suppress


class Notifier:
    """Notifies systemd, if that asked for it. It takes the variables away, so that no child speaks for us."""

    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        period, watched = os.environ.pop("WATCHDOG_USEC", ""), os.environ.pop("WATCHDOG_PID", "")
        is_watched = period.isdecimal() and watched in ("", str(os.getpid()))
        self._interval = int(period) / 3e6 if is_watched else 0  # so that one late ping is not fatal

    def ready(self) -> None:
        self._send(b"READY=1")
        if self._interval:
            self._ping()

    def stopping(self) -> None:
        self._send(b"STOPPING=1")

    def _ping(self) -> None:
        """Ping the watchdog from the event loop, so that the pings end if that is stuck."""
        self._send(b"WATCHDOG=1")
        asyncio.get_running_loop().call_later(self._interval, self._ping)

    def _send(self, state: bytes) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.setblocking(False)
                channel.sendto(state, self._address)
