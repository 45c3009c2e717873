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


async def persist(attempt: Callable[[], Awaitable[T]]) -> T:
    """Only for a request that the coordinator knows again if it is repeated."""
    for pause in _PAUSES:
        try:
            return await attempt()
        except RogerError as error:
            if error.code != "unavailable":
                raise
        await asyncio.sleep(pause)
    return await attempt()


async def pinned_ca(code: Code) -> str | None:
    """Fetched from a server that nothing vouches for yet, and so believed only if it fits the fingerprint."""
    if code.fingerprint is None:
        return None
    offered = await persist(lambda: offered_ca(code.url))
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
