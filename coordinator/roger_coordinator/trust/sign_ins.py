"""Signs browsers in to the web board, by single-use links. Postgres has only digests of links and sign-ins.

A sign-in has two halves. The cookie is out of any script's reach, but a browser also sends it to every other
port of the same host name. The key stays in the page's own storage, which no other port or site can read.
"""

import secrets
from dataclasses import dataclass

from roger_contract.errors import RogerError
from roger_contract.models.sessions import BoardLink
from roger_coordinator.db import topics
from roger_coordinator.db.database import Database, Origin, Tx
from roger_coordinator.directory import callers
from roger_coordinator.trust import hosts, revocations

PATH = "/board/"
LINK_SECONDS = 5 * 60
SIGN_IN_SECONDS = 24 * 60 * 60

# During a rotation a host has two credentials. The older may be the one that leaked, so this ends with it.
_LINK = """
    WITH expired AS (DELETE FROM sign_ins WHERE expires_at <= clock())
    INSERT INTO sign_ins (digest, credential, person, is_link, expires_at)
    SELECT $1, digest, $3, true, clock() + $4 * interval '1 second'
    FROM credentials WHERE host = $2 ORDER BY number LIMIT 1
    RETURNING expires_at
"""
_REDEEM = """
    UPDATE sign_ins SET digest = $2, is_link = false, expires_at = clock() + $3 * interval '1 second'
    WHERE digest = $1 AND is_link AND expires_at > clock() RETURNING true
"""
# A person is wherever they last ran a command, and the browser goes on acting for them there.
_PERSON = """
    SELECT s.host, s.id FROM sign_ins i JOIN sessions s ON s.id = i.person
    WHERE i.digest = $1 AND NOT i.is_link AND i.expires_at > clock()
"""


@dataclass(frozen=True, repr=False)
class SignIn:
    cookie: str
    key: str

    @property
    def digest(self) -> bytes:
        return hosts.digest(f"{self.cookie} {self.key}")


def cookie_name(key: str) -> str:
    """Name a cookie after its key. Two coordinators on one machine share a jar, and must not sign each other out."""
    return f"roger-board-{hosts.digest(key).hex()[:8]}"


async def link(tx: Tx, _: object) -> BoardLink:
    me = await callers.active(tx)
    if me.kind != "person":
        raise RogerError("forbidden", "The web board acts as a person. Ask for its link with `roger board --web`.")
    code = secrets.token_urlsafe(32)
    expires_at = await tx.db.fetchval(_LINK, hosts.digest(code), tx.origin.host, me.id, float(LINK_SECONDS))
    if expires_at is None:
        raise RogerError("unauthorized", "This host's credential has just been revoked.")
    # A fragment reaches no proxy's log, and a program that previews the link does not use it up.
    return BoardLink(url=f"{PATH}#code={code}", expires_at=expires_at)


async def redeem(tx: Tx, code: str) -> SignIn:
    sign_in = SignIn(cookie=secrets.token_urlsafe(32), key=secrets.token_urlsafe(32))
    if not await tx.db.fetchval(_REDEEM, hosts.digest(code), sign_in.digest, float(SIGN_IN_SECONDS)):
        raise RogerError("unauthorized", "This link has been used, or has expired. `roger board --web` makes another.")
    return sign_in


async def authenticate(database: Database, sign_in: SignIn) -> Origin:
    async with database.connection() as db:
        row = await db.fetchrow(_PERSON, sign_in.digest)
    if row is None:
        raise RogerError("unauthorized", "You are not signed in. `roger board --web` makes a link that signs you in.")
    return Origin(row["host"], row["id"])


async def end(tx: Tx, sign_in: SignIn) -> None:
    ended = await tx.db.fetch("DELETE FROM sign_ins WHERE digest = $1 RETURNING digest", sign_in.digest)
    if await revocations.record(tx, ended):
        tx.changed.add(topics.BOARD)  # which closes its streams
