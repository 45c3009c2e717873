"""Runs a long-running command: its signals, its bounded stop, and the coordinator's database."""

import asyncio
import ctypes
import gc
import logging
import os
import resource
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, suppress

import uvloop

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_contract.settings import CoordinatorSettings
from roger_ops import logs
from roger_ops.postgres import cluster
from roger_ops.services.notify import Notifier

log = logging.getLogger(__name__)

Start = Callable[[], AbstractAsyncContextManager[object]]

_STOP_SECONDS = 4  # the promise is 5
_MALLOC_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None)  # only glibc has it, or needs it


def run(start: Start) -> int:
    """Enter the context that `start` returns, and stay in it until a signal says stop."""
    logs.configure()
    _raise_descriptor_limit()
    sys.setswitchinterval(0.001)  # or SQLite's thread waits 5 ms for a busy event loop, after every call
    try:
        uvloop.run(_serve(start, Notifier()))
    except Exception as failure:
        cause: BaseException = failure
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, RogerError):
            raise cause from None
        log.critical("stopping after a failure", exc_info=failure)
        advice = "The log has its stack. Start it again: nothing that was accepted is lost."
        raise RogerError("internal", f"It stopped after an unexpected {type(cause).__name__}. {advice}") from None
    return 0


def _raise_descriptor_limit() -> None:
    """Allow more open files than a shell's 1024, or 256. macOS refuses over 10240, whatever its hard limit says."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (10240, 4 * limits.CONNECTIONS):
        if soft != resource.RLIM_INFINITY and soft < wanted:
            with suppress(ValueError, OSError):
                most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
                resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


async def _serve(start: Start, notifier: Notifier) -> None:
    loop, stopped, ready = asyncio.get_running_loop(), asyncio.Event(), asyncio.Event()

    async def hold() -> None:
        async with start():
            gc.freeze()  # what start-up made lives for good, and a batch's many short-lived objects hold no cycles
            gc.set_threshold(20_000)
            ready.set()
            notifier.ready()
            loop.call_later(limits.HEARTBEAT_SECONDS, _collect_garbage)
            await stopped.wait()

    def stop() -> None:
        if not stopped.is_set():
            stopped.set()
            _exit_soon()
            notifier.stopping()
            log.info("stopping")
            if not ready.is_set():  # it may be waiting for a database that does not answer
                holding.cancel()

    loop.set_exception_handler(logs.on_loop_error)
    holding = asyncio.create_task(hold())
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            loop.add_signal_handler(number, stop)
    await asyncio.wait([holding])
    if not holding.cancelled():
        holding.result()


def _collect_garbage() -> None:
    """Collect garbage and give free memory back to the system, now and at intervals.

    Otherwise a quiet process would keep closed connections for days, and all the memory of its last burst of mail.
    """
    gc.collect()
    if _MALLOC_TRIM:
        _MALLOC_TRIM(0)
    asyncio.get_running_loop().call_later(limits.HEARTBEAT_SECONDS, _collect_garbage)


def _exit_soon() -> None:
    """Exit in a few seconds, whatever holds up a clean stop. That is safe, and a private Postgres stops by itself."""
    # Two timers, because the log may be the very thing that is stuck.
    for timer in (
        threading.Timer(_STOP_SECONDS - 0.1, log.warning, ["a clean stop is taking too long; exiting now"]),
        threading.Timer(_STOP_SECONDS, os._exit, [0]),
    ):
        timer.daemon = True
        timer.start()


@contextmanager
def database_url(settings: CoordinatorSettings, *, for_command: bool = False) -> Iterator[str]:
    """Provide the URL of the configured database, or else run the private Postgres while the block lasts.

    A coordinator owns that Postgres. A command shares a running coordinator's, and fails if it is terminated.
    """

    def stop(*_: object) -> None:
        if not for_command:
            _exit_soon()
        sys.exit(128 + signal.SIGTERM if for_command else 0)

    if settings.database_url:
        yield settings.database_url
        return
    signal.signal(signal.SIGTERM, stop)  # so that a stop during start-up stops Postgres too
    if for_command:
        with cluster.attached(settings.state_dir) as postgres:
            yield postgres.url
    else:
        logs.configure()
        with cluster.running(settings.state_dir, say=logging.getLogger(cluster.__name__).warning) as postgres:
            yield postgres.url
