"""Keeps a copy of the withdrawn secrets outside the database, so that no older state of that brings them back.

`roger restore` has its own precautions. This is for Postgres's tools and failovers, which know nothing of revocations.
"""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_coordinator.db import topics
from roger_coordinator.db.database import Database
from roger_coordinator.server import Coordinator
from roger_coordinator.trust import revocations
from roger_hostd.machine import disk

log = logging.getLogger(__name__)

FILE = "revocations"  # a line for each: the secret's digest, and the moment from which it is refused


async def sync(db: Database, state_dir: str) -> None:
    """Give the database and this machine's copy each what the other has."""
    path = os.path.join(state_dir, FILE)
    copy = await asyncio.to_thread(_read, path)
    news = await db.transact(lambda tx: revocations.merge(tx, copy))
    if news and os.path.isdir(state_dir):  # with an external database, a command may run on any machine
        await asyncio.to_thread(_append, path, news)


@asynccontextmanager
async def kept_in_sync(coordinator: Coordinator, state_dir: str) -> AsyncIterator[None]:
    """Sync after each revocation, wherever it was made, and after each reconnect to Postgres."""

    async def follow() -> None:
        while True:
            await coordinator.wakeups.listening.wait()
            with coordinator.wakeups.watch(topics.CREDENTIALS) as watch:
                while not watch.broken:
                    await watch.next(None if await try_sync() else limits.BACKOFF_SECONDS)

    async def try_sync() -> bool:
        try:
            await sync(coordinator.database, state_dir)
        except RogerError as error:
            log.warning("the list of revocations is not up to date: %s", error.message)
            return False
        return True

    with suppress(OSError):  # a read-only machine keeps no copy
        os.makedirs(state_dir, 0o700, exist_ok=True)
    async with asyncio.TaskGroup() as group:
        following = group.create_task(follow(), name="revocations")
        try:
            yield
        finally:
            following.cancel()


def _read(path: str) -> revocations.Revocations:
    listed: revocations.Revocations = {}
    if not os.path.exists(path):
        return listed
    try:
        with open(path, encoding="ascii", errors="replace") as file:
            for line in file:
                with suppress(ValueError):  # a line that a crash has torn
                    digest, end = line.split()
                    listed[bytes.fromhex(digest)] = float(end)
    except OSError as error:
        raise RogerError("bad_config", f"Cannot read {path}: {error.strerror}. Run as its owner.") from None
    return listed


def _append(path: str, news: revocations.Revocations) -> None:
    try:
        with open(path, "a", encoding="ascii") as file:
            file.write("".join(f"\n{digest.hex()} {end}" for digest, end in news.items()))
            file.flush()
            disk.sync(file.fileno())
        disk.sync_path(os.path.dirname(path))
    except OSError as error:
        advice = "Until it can, a restore by Postgres's own tools would undo the latest revocations."
        raise RogerError("bad_config", f"{path} cannot be written: {error.strerror}. {advice}") from None
