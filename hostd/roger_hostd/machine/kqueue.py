"""Hears from the kernel of macOS when a process exits or a file is written."""

import asyncio
import os
import select
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_select: Any = select  # a type checker on Linux knows none of these names
_BATCH = 64


def is_available() -> bool:
    return hasattr(select, "kqueue")


class Kqueue:
    """Calls `notify` on the event loop, with the PID or the descriptor that an event is about.

    A thread waits on the queue, because libuv cannot be relied on to wait for one kqueue inside another.
    """

    def __init__(self, notify: Callable[[int], None]) -> None:
        self._notify, self._loop = notify, asyncio.get_running_loop()
        self._queue = _select.kqueue()
        self._is_open = True
        stop_reader, self._stop_writer = os.pipe()
        self._add(stop_reader, _select.KQ_FILTER_READ)
        threading.Thread(target=self._wait, args=[stop_reader], name="kqueue", daemon=True).start()

    def watch_exit(self, pid: int) -> None:
        """Notify once. Raises ProcessLookupError if the process has begun to exit."""
        self._add(pid, _select.KQ_FILTER_PROC, _select.KQ_EV_ONESHOT, _select.KQ_NOTE_EXIT)

    def watch_writes(self, descriptor: int) -> None:
        """Notify after each write to the file, by any process, until the descriptor is closed."""
        notes = _select.KQ_NOTE_WRITE | _select.KQ_NOTE_EXTEND
        self._add(descriptor, _select.KQ_FILTER_VNODE, _select.KQ_EV_CLEAR, notes)

    def close(self) -> None:
        self._is_open = False
        os.close(self._stop_writer)

    def _add(self, subject: int, kind: int, flags: int = 0, notes: int = 0) -> None:
        self._queue.control([_select.kevent(subject, kind, _select.KQ_EV_ADD | flags, notes)], 0)

    def _wait(self, stop_reader: int) -> None:
        with suppress(RuntimeError):  # the event loop has closed
            while self._is_open:
                for event in self._queue.control(None, _BATCH):
                    self._loop.call_soon_threadsafe(self._deliver, event.ident)
        self._queue.close()
        os.close(stop_reader)

    def _deliver(self, subject: int) -> None:
        if self._is_open:
            self._notify(subject)
