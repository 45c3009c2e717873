"""Streams files into Postgres and out again, a chunk at a time.

Each chunk borrows a connection for one statement. So a slow client holds none, and a transfer costs the memory of a
few chunks, whatever its size.
"""

import asyncio
import hashlib
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import suppress
from typing import Any, NamedTuple

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_contract.models.attachments import TOO_BIG, MissingUploads, UploadCheck, Uploaded
from roger_coordinator.db.database import Database, Tx

_CHUNK_BYTES = limits.MIB
_CONNECTIONS = 3  # of the pool's, for all transfers together: the others are left to mail

# A chunk does not wait for the disk. The commit that completes its file does, after checking that none was lost.
_ADD_CHUNK = """
    INSERT INTO file_chunks SELECT id, $2, $3 FROM files, set_config('synchronous_commit', 'off', true) WHERE id = $1
"""
_STORED_BYTES = "SELECT coalesce(sum(octet_length(data)), 0) FROM file_chunks WHERE file = $1"
_KEEP_EARLIER = "UPDATE files SET review_at = DEFAULT WHERE sha256 = $1 RETURNING id"
_COMPLETE = "UPDATE files SET sha256 = $2, size = $3, review_at = DEFAULT WHERE id = $1 RETURNING id"
_DISCARD = "DELETE FROM files WHERE id = $1 AND sha256 IS NULL"
_KEEP_UPLOADED = """
    UPDATE files SET review_at = DEFAULT FROM uploads WHERE sha256 = ANY($1) AND file = id AND host = $2
    RETURNING sha256
"""


class StoredFile(NamedTuple):
    id: str
    size: int
    sha256: str


class FileStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._connections = asyncio.Semaphore(_CONNECTIONS)

    async def save(self, body: AsyncIterable[bytes], host: str) -> Uploaded:
        """Store a file for a host or a token, which then has a day to attach it. One that is cut off is discarded."""
        file = await self._query("INSERT INTO files DEFAULT VALUES RETURNING id")
        try:
            uploaded = await self._write(file, body)
            await self._database.transact(lambda tx: _complete(tx, file, uploaded, host))
        finally:
            with suppress(RogerError):  # retention finds it
                await self._query(_DISCARD, file)
        return uploaded

    async def read(self, file: StoredFile) -> AsyncIterator[bytes]:
        number, left = 0, file.size
        while left > 0:
            chunk = await self._query("SELECT data FROM file_chunks WHERE file = $1 AND number = $2", file.id, number)
            if chunk is None:
                raise RogerError("unavailable", "The file was removed while it was read.")
            number, left = number + 1, left - len(chunk)
            yield chunk

    async def _write(self, file: str, body: AsyncIterable[bytes]) -> Uploaded:
        digest, size = hashlib.sha256(), 0
        async for chunk in _in_chunks(body):
            number, size = size // _CHUNK_BYTES, size + len(chunk)
            if size > limits.ATTACHMENT_BYTES:
                raise RogerError("oversized_content", f"The file is {TOO_BIG}.")
            await asyncio.gather(asyncio.to_thread(digest.update, chunk), self._query(_ADD_CHUNK, file, number, chunk))
        return Uploaded(size=size, sha256=digest.hexdigest())

    async def _query(self, query: str, *arguments: object) -> Any:
        async with self._connections, self._database.connection() as db:
            return await db.fetchval(query, *arguments)


async def missing_uploads(tx: Tx, request: UploadCheck) -> MissingUploads:
    kept = {row["sha256"] for row in await tx.db.fetch(_KEEP_UPLOADED, request.hashes, tx.origin.host)}
    return MissingUploads(hashes=[sha256 for sha256 in request.hashes if sha256 not in kept])


async def _complete(tx: Tx, file: str, uploaded: Uploaded, host: str) -> None:
    """Give a file its hash, unless another has it. Of two at once, one breaks the index, and is run again."""
    kept = await tx.db.fetchval(_KEEP_EARLIER, uploaded.sha256)
    if not kept and await tx.db.fetchval(_STORED_BYTES, file) == uploaded.size:
        kept = await tx.db.fetchval(_COMPLETE, file, uploaded.sha256, uploaded.size)
    if not kept:
        raise RogerError("unavailable", "The database lost a part of the file. Upload it again.")
    await tx.db.execute("INSERT INTO uploads VALUES ($1, $2) ON CONFLICT DO NOTHING", kept, host)


async def _in_chunks(body: AsyncIterable[bytes]) -> AsyncIterator[bytearray]:
    """Cut a body into chunks of one size. Give up on one that has stopped coming."""
    pieces, buffer = aiter(body), bytearray()
    while True:
        try:
            async with asyncio.timeout(limits.TRANSFER_SECONDS):
                piece = await anext(pieces, None)
        except TimeoutError:
            raise RogerError("unavailable", "The file stopped coming. Upload it again.") from None
        if piece is None:
            break
        buffer += piece
        while len(buffer) >= _CHUNK_BYTES:
            yield buffer[:_CHUNK_BYTES]
            del buffer[:_CHUNK_BYTES]
    if buffer:
        yield buffer
