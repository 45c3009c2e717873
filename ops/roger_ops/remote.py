"""Reaching the coordinator with nothing but a code: an invitation or a token."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from roger_contract.errors import RogerError
from roger_contract.settings import HostSettings
from roger_contract.trust import Code
from roger_coordinator.trust import authority
from roger_hostd.link.client import Link, offered_ca, open_link

T = TypeVar("T")

_PAUSES = (0.25, 0.5, 1, 2)  # enough for a coordinator to restart, or a proxy to turn to another replica
_LONGEST_PAUSE = 30  # that `Retry-After` may add, since somebody waits for the command


async def with_retries(attempt: Callable[[], Awaitable[T]]) -> T:
    """Retry a request while the coordinator is unavailable. It must be one that is safe to repeat."""
    for pause in _PAUSES:
        try:
            return await attempt()
        except RogerError as error:
            if error.code != "unavailable" or error.retry_after > _LONGEST_PAUSE:
                raise
            await asyncio.sleep(pause + error.retry_after)
    return await attempt()


async def pinned_ca(code: Code) -> str | None:
    """Fetch the CA that a code names. The server is not trusted yet, so it counts only if its fingerprint fits."""
    if code.fingerprint is None:
        return None
    try:
        offered = await with_retries(lambda: offered_ca(code.url))
    except RogerError as error:
        if error.code != "not_found":
            raise
        offered = b""
    with suppress(ValueError):
        if authority.fingerprint(ca := authority.certificates_in(offered)) == code.fingerprint:
            return ca
    raise RogerError(
        "forbidden",
        f"The server at {code.url} does not have the CA that the code names, so no secret was sent to it. "
        "Check that it is your coordinator. If its CA has changed, make a new code.",
    )


@asynccontextmanager
async def opened(code: Code, ca: str | None, ca_file: str | None = None) -> AsyncIterator[Link]:
    with tempfile.NamedTemporaryFile("w", prefix="roger-") as pinned:
        pinned.write(ca or "")
        pinned.flush()
        settings = HostSettings(
            coordinator_url=code.url,
            host_id=code.name,
            credential=code.text,
            state_dir="",
            ca_file=pinned.name if ca else ca_file,
        )
        async with open_link(settings) as connected:
            yield connected
