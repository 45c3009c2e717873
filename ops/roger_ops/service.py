"""What the long-running commands share: logging, signals, and the coordinator's database."""

import asyncio
import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager

import uvloop

from roger_contract.errors import RogerError
from roger_contract.settings import CoordinatorSettings
from roger_ops.postgres import cluster


def run(start: Callable[[], AbstractAsyncContextManager[object]]) -> int:
    """Hold what `start` gives open until a signal says stop."""

    async def serve() -> None:
        stopped = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                asyncio.get_running_loop().add_signal_handler(number, stopped.set)
        async with start():
            await stopped.wait()

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for chatty in ("httpx", "uvicorn", "watchfiles"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    sys.setswitchinterval(0.001)  # or SQLite's thread waits 5 ms for a busy event loop, after every call
    try:
        uvloop.run(serve())
    except ExceptionGroup as group:
        cause: BaseException = group
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, RogerError):
            raise cause from None
        raise
    return 0


@contextmanager
def database_url(settings: CoordinatorSettings, *, briefly: bool = False) -> Iterator[str]:
    if settings.database_url:
        yield settings.database_url
        return
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that a stop during start-up stops Postgres too
    with (cluster.attached if briefly else cluster.running)(settings.state_dir) as postgres:
        yield postgres.url
