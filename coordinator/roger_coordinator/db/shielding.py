"""Lets work finish though whoever began it is cancelled."""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar

T = TypeVar("T")


def shield(work: Awaitable[T]) -> Awaitable[T]:
    """Do as `asyncio.shield` does, but drop an error that nobody is left to read, which asyncio would log."""
    task = asyncio.ensure_future(work)
    task.add_done_callback(drop_error)
    return asyncio.shield(task)


def drop_error(done: asyncio.Future[Any]) -> None:
    if not done.cancelled():
        done.exception()
