"""Keeps this host's copies of attachments, sent and received, in one folder.

A copy is named after its hash. Of the sender's name it has only a plain extension, by which a harness knows an image.
It gets that name once it is whole and synced. Its modification time is when it was last needed.
"""

import asyncio
import hashlib
import os
import re
import tempfile
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from roger_contract import limits
from roger_contract.config import ATTACHMENTS_FOLDER
from roger_contract.errors import RogerError
from roger_contract.models.attachments import Attachment, NewAttachment
from roger_hostd.machine import disk, source_files
from roger_hostd.machine.source_files import CHUNK_BYTES
from roger_hostd.timing import Clock

File = Attachment | NewAttachment

IN_USE_SECONDS = 10 * limits.MINUTE  # for which a copy that was just made or shown is kept, whatever the budget
_HASH_DIGITS = 20
_EXTENSION = re.compile(r".(\.[a-z0-9]{1,8})\Z")
_UNFINISHED = "unfinished-"


class Copies:
    def __init__(self, state_dir: str, clock: Clock) -> None:
        self._state_dir, self._clock = os.path.abspath(state_dir), clock
        self.folder = os.path.join(self._state_dir, ATTACHMENTS_FOLDER)
        self.budget = limits.HOST_ATTACHMENT_BYTES

    def path(self, file: File) -> str:
        extension = _EXTENSION.search(file.name.lower())
        digits = bytes.fromhex(file.sha256).hex()[:_HASH_DIGITS]
        return os.path.join(self.folder, digits + (extension[1] if extension else ""))

    def has_room(self, files: Iterable[File]) -> bool:
        """Tell whether these fit in half of the budget, which is the share of queued sends, and of pending mail."""
        return sum({self.path(file): file.size for file in files}.values()) <= self.budget // 2

    async def has(self, file: File) -> bool:
        """Tell whether the copy is here, and note that it is needed. It is hashed, in case somebody has edited it."""
        return await asyncio.to_thread(self._has, file)

    async def take(self, paths: list[str]) -> list[NewAttachment]:
        """Copy a sender's files, so that whatever happens to them later does not change its message."""
        return await asyncio.to_thread(self._take, paths)

    async def save(self, file: File, chunks: AsyncIterable[bytes]) -> None:
        """Write a download, and keep it if it has the bytes that the envelope names."""
        digest, size, buffer = hashlib.sha256(), 0, bytearray()
        with self._unfinished() as (target, path):
            async for chunk in chunks:
                if (size := size + len(chunk)) > file.size:
                    break
                buffer += chunk
                if len(buffer) >= CHUNK_BYTES or size == file.size:
                    await asyncio.to_thread(_append, target, digest, buffer)
                    buffer = bytearray()
            if (size, digest.hexdigest()) != (file.size, file.sha256):
                raise RogerError("internal", "The file arrived with other bytes than were sent.")
            await asyncio.to_thread(self._finish, target, path, file)

    def is_empty(self) -> bool:
        return not self._listed()

    def drop_unfinished(self) -> None:
        """Delete what an earlier daemon was writing when it died."""
        for path in self._listed():
            if os.path.basename(path).startswith(_UNFINISHED):
                with suppress(OSError):
                    os.unlink(path)

    async def tidy(self, needed: Iterable[File], *, by_age: bool) -> None:
        """Delete the copies that are old or beyond the budget, least lately needed first, but for these."""
        await asyncio.to_thread(self._tidy, set(map(self.path, needed)), by_age)

    def _has(self, file: File) -> bool:
        with suppress(OSError), open(os.open(self.path(file), os.O_RDONLY | os.O_NONBLOCK), "rb") as copy:
            if hashlib.file_digest(copy, "sha256").hexdigest() == file.sha256:
                self._touch(self.path(file))
                return True
        return False

    def _take(self, paths: list[str]) -> list[NewAttachment]:
        for path in paths:  # all of them first, so that a refusal is quick
            source_files.check(path)
            if os.path.dirname(os.path.realpath(path)) == os.path.realpath(self._state_dir):
                # Closing a descriptor of SQLite's file would also drop this process's locks on it.
                raise source_files.refusal(path, "is one of the daemon's own files. Attach a copy")
        files = []
        for path in paths:
            with self._unfinished() as (target, unfinished):
                files.append(source_files.copy(path, target))
                self._finish(target, unfinished, files[-1])
        return files

    @contextmanager
    def _unfinished(self) -> Iterator[tuple[BinaryIO, str]]:
        with disk.translated_errors(self.folder):
            if not os.path.isdir(self.folder):
                os.makedirs(self.folder, mode=0o700, exist_ok=True)
                disk.sync_path(self._state_dir)
            descriptor, path = tempfile.mkstemp(prefix=_UNFINISHED, dir=self.folder)
            try:
                with open(descriptor, "wb") as target:
                    yield target, path
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(path)

    def _finish(self, target: BinaryIO, unfinished: str, file: File) -> None:
        target.flush()
        os.fchmod(target.fileno(), 0o400)  # other messages may share it
        self._touch(unfinished)
        disk.sync(target.fileno())
        os.replace(unfinished, self.path(file))
        disk.sync_path(self.folder)

    def _touch(self, path: str) -> None:
        os.utime(path, (self._clock(),) * 2)

    def _listed(self) -> list[str]:
        try:
            return [os.path.join(self.folder, name) for name in os.listdir(self.folder)]
        except OSError:
            return []

    def _tidy(self, needed: set[str], by_age: bool) -> None:
        now, found = self._clock(), []
        for path in self._listed():
            with suppress(OSError):
                info = os.stat(path)
                found.append((info.st_mtime, info.st_size, path))
        total = sum(size for _, size, _ in found)
        for needed_at, size, path in sorted(found):
            is_old = by_age and now - needed_at > limits.ATTACHMENT_SECONDS
            with suppress(OSError):
                if os.path.basename(path).startswith(_UNFINISHED) or abs(now - needed_at) < IN_USE_SECONDS:
                    continue
                if path in needed:
                    self._touch(path)
                elif (is_old or total > self.budget) and os.stat(path).st_mtime == needed_at:
                    os.unlink(path)
                    total -= size


async def read(file: BinaryIO) -> AsyncIterator[bytes]:
    """Yield a file from its start, without blocking the event loop."""
    file.seek(0)
    while chunk := await asyncio.to_thread(file.read, CHUNK_BYTES):
        yield chunk


def _append(target: BinaryIO, digest: Any, chunk: bytearray) -> None:
    digest.update(chunk)
    target.write(chunk)
