"""Keeps the host's copy of the path claims on disk, for when the daemon starts while the coordinator is away."""

from contextlib import suppress

from roger_contract import wire
from roger_contract.errors import RogerError
from roger_contract.models.claims import Claim
from roger_hostd.storage.store import Store


@wire.response
class KnownClaims:
    claims: list[Claim]
    at: float | None = None  # when they were last known to be all that there are


async def load(store: Store) -> KnownClaims:
    row = await store.read(lambda db: db.execute("SELECT value FROM facts WHERE name = 'claims'").fetchone())
    return wire.load(KnownClaims, row[0]) if row else KnownClaims(claims=[])


async def save(store: Store, known: KnownClaims) -> None:
    text = wire.encode(known).decode()
    with suppress(RogerError):  # on a full disk, the copy in memory still serves
        await store.write(lambda db: db.execute("REPLACE INTO facts VALUES ('claims', ?)", [text]))
