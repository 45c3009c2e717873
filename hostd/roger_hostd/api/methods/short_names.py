"""Puts short IDs and aliases into a tool's result, in place of UUIDs and addresses. The tools take both back."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from roger_contract import addresses, ids
from roger_contract import operations as op
from roger_contract.errors import RogerError
from roger_contract.models.sessions import Find, PeerQuery, Session
from roger_hostd.api.caller import SocketCaller

Json = dict[str, Any]

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ADDRESS = re.compile(f"{addresses.NAMESPACE}:{addresses.SESSION}")
_ID_KEYS = ("id", "re", "thread", "messageId", "job", "task", "after")
_ADDRESS_KEYS = ("to", "from", "owner", "by", "address", "sent", "sessions")
_NAMED_BY = {"toName": "to", "fromAddress": "from", "senderName": "from", "ownerName": "owner", "ownerAlias": "owner"}
_LOOKUPS = 8  # of sessions in other workspaces
_LOOKUP_SECONDS = 1


async def shorten(caller: SocketCaller, result: Json) -> None:
    """Shorten a result in place. An address stays where its session has no alias, or none can be found."""
    unnamed = _shorten_without_lookups(result)
    if wanted := {name for fields, key in unnamed for name in _listed(fields[key]) if _is_address(name)}:
        names = await _look_up(caller, wanted)
        for fields, key in unnamed:
            named = [names.get(name, name) if isinstance(name, str) else name for name in _listed(fields[key])]
            fields[key] = named if isinstance(fields[key], list) else named[0]


def _shorten_without_lookups(result: Json) -> list[tuple[Json, str]]:
    """Shorten the IDs, and use the names that the result has. Return the places that may still hold an address."""
    unnamed = []
    for fields in _objects(result):
        for key in fields.keys() & _ID_KEYS:
            short = [ids.short(i) if isinstance(i, str) and _UUID.fullmatch(i) else i for i in _listed(fields[key])]
            fields[key] = short if isinstance(fields[key], list) else short[0]
        for named_by in fields.keys() & _NAMED_BY:
            fields[_NAMED_BY[named_by]] = fields.pop(named_by)
        if "formerAliases" in fields:  # its own identity, of which the address is a part
            continue
        if "alias" in fields:
            fields.pop("address", None)
        unnamed += [(fields, key) for key in fields.keys() & _ADDRESS_KEYS]
    return unnamed


async def _look_up(caller: SocketCaller, wanted: set[str]) -> dict[str, str]:
    """Ask the coordinator for the names of these addresses. The call has succeeded, so no failure here may fail it."""
    found: list[Session] = []

    async def find(address: str) -> None:
        with suppress(RogerError):
            found.append(await caller.forward(op.FIND, Find(address)))

    if caller.host.link.online:
        with suppress(RogerError, TimeoutError):
            async with asyncio.timeout(_LOOKUP_SECONDS):
                if len(wanted) > 1:
                    found += (await caller.forward(op.PEERS, PeerQuery())).sessions
                await asyncio.gather(*map(find, sorted(wanted - {session.address for session in found})[:_LOOKUPS]))
    return {session.address: f"{session.alias}@{session.workspace}" for session in found if session.alias}


def _objects(value: Any) -> Iterator[Json]:
    """Yield each object in a result, but for those in a sender's `data`."""
    if isinstance(value, dict):
        yield value
        value = [item for key, item in value.items() if key != "data"]
    for item in value if isinstance(value, list) else ():
        yield from _objects(item)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_address(value: object) -> bool:
    return isinstance(value, str) and bool(_ADDRESS.fullmatch(value))
