"""Gives Linux the behaviours of macOS that the code has to allow for. macOS itself cannot be run here."""

import ctypes
import errno
import fcntl
import os
import select
from typing import NamedTuple

import psutil

# From <sys/event.h> and <sys/fcntl.h>.
_READ, _VNODE, _PROC = -1, -4, -5
_ADD, _ONESHOT, _CLEAR = 0x1, 0x10, 0x20
_WRITE, _EXTEND, _EXIT = 0x2, 0x4, 0x80000000
_F_FULLFSYNC = 51

_IN_MODIFY = 0x2
_libc = ctypes.CDLL(None)


class _Kevent(NamedTuple):
    ident: int
    filter: int = _READ
    flags: int = _ADD
    fflags: int = 0


class _Kqueue:
    """Three of kqueue's filters, made of epoll, pidfds and inotify."""

    def __init__(self):
        self._epoll, self._events = select.epoll(), {}

    def control(self, changes, max_events):
        for event in changes or ():
            assert event.flags & _ADD
            self._add(event)
        if not max_events:
            return []
        ready = {descriptor: self._events[descriptor] for descriptor, _ in self._epoll.poll(None, max_events)}
        for descriptor, event in ready.items():
            if event.flags & _ONESHOT:
                del self._events[descriptor]
                os.close(descriptor)
            elif event.flags & _CLEAR:
                os.read(descriptor, 1 << 16)
        return list(ready.values())

    def close(self):
        self._epoll.close()
        for descriptor in self._events:
            os.close(descriptor)

    def _add(self, event):
        if event.filter == _PROC and event.fflags & _EXIT:
            if event in list(self._events.values()):
                return
            descriptor = _pidfd_open(event.ident)
        elif event.filter == _VNODE and event.fflags & _WRITE:
            descriptor = _libc.inotify_init1(os.O_CLOEXEC)
            assert _libc.inotify_add_watch(descriptor, b"/proc/self/fd/%d" % event.ident, _IN_MODIFY) >= 0
        else:
            assert event.filter == _READ
            descriptor = os.dup(event.ident)
        self._events[descriptor] = event
        self._epoll.register(descriptor, select.EPOLLIN)


_pidfd_open = os.pidfd_open


def use_kqueue(monkeypatch):
    """Add kqueue, and take pidfds away."""
    names = {"FILTER_READ": _READ, "FILTER_VNODE": _VNODE, "FILTER_PROC": _PROC, "EV_ADD": _ADD, "EV_CLEAR": _CLEAR}
    names |= {"EV_ONESHOT": _ONESHOT, "NOTE_WRITE": _WRITE, "NOTE_EXTEND": _EXTEND, "NOTE_EXIT": _EXIT}
    for name, value in {"kqueue": _Kqueue, "kevent": _Kevent, **{f"KQ_{n}": v for n, v in names.items()}}.items():
        monkeypatch.setattr(select, name, value, raising=False)
    monkeypatch.delattr(os, "pidfd_open")


def use_full_fsync(monkeypatch, error=None):
    """Add F_FULLFSYNC, which fails with this errno if there is one. Returns the paths that it is called on."""
    synced, real = [], fcntl.fcntl

    def control(descriptor, command, *arguments):
        if command != _F_FULLFSYNC:
            return real(descriptor, command, *arguments)
        if error:
            raise OSError(error, errno.errorcode[error])
        synced.append(os.readlink(f"/proc/self/fd/{descriptor}"))
        return 0

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", _F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    return synced


class Clock:
    """Start times as psutil gives them on macOS: from 1970, and shifted by any correction unless asked not to be."""

    def __init__(self, monkeypatch):
        self.correction = 0
        since_boot, booted = psutil._psplatform.Process.create_time, psutil.boot_time()

        def create_time(process, monotonic=False):
            return booted + since_boot(process, monotonic=True) + (0 if monotonic else abs(self.correction))

        monkeypatch.setattr(psutil._psplatform.Process, "create_time", create_time)
