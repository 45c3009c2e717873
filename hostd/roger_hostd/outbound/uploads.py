"""Uploads the files of sends, each send's in a task of its own, so that no batch ever waits for a transfer."""

import asyncio
import os
from dataclasses import dataclass, field, replace
from functools import partial

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_contract.models.attachments import NewAttachment, UploadCheck
from roger_contract.models.link import Outgoing
from roger_contract.operations import MISSING_UPLOADS
from roger_hostd.link.client import Link
from roger_hostd.storage import copies
from roger_hostd.storage.copies import Copies
from roger_hostd.timing import Backoff, Latch, Wakeup

_COPY_LOST = "This host's copy of it is lost or damaged."
_FINAL = ("attachment_missing", "oversized_content")  # anything else is tried again


@dataclass(eq=False)
class _Upload:
    files: list[NewAttachment]
    tried: Latch = field(default_factory=Latch)  # an attempt has ended
    error: RogerError | None = None  # of the last attempt
    is_over: bool = False  # it is done, or has failed for good
    is_wanted: bool = True
    task: asyncio.Task[None] | None = None


class Uploads:
    """An upload lasts from when it is first asked for until `forget`, through any number of attempts."""

    def __init__(self, link: Link, copies: Copies) -> None:
        self._link, self._copies = link, copies
        self._by_message: dict[str | None, _Upload] = {}
        self._starting: asyncio.Queue[_Upload] = asyncio.Queue()

    def start(self, item: Outgoing) -> None:
        if (files := item.content.attachments) and item.content.id not in self._by_message:
            self._by_message[item.content.id] = upload = _Upload(files)
            self._starting.put_nowait(upload)

    async def first_attempt(self, item: Outgoing, seconds: float) -> RogerError | None:
        """Start a send's upload, wait up to so long for it to end or fail, and return its error."""
        self.start(item)
        upload = self._by_message[item.content.id]
        await upload.tried.wait(seconds)
        return upload.error

    def ready(self, item: Outgoing) -> Outgoing | None:
        """Return a send as it is to be posted, or None while its upload is not over. Any thread may ask."""
        if not item.content.attachments:
            return item
        if not ((upload := self._by_message.get(item.content.id)) and upload.is_over):
            return None
        return replace(item, upload_failed=upload.error.message[: limits.NOTE_CHARS]) if upload.error else item

    def why(self, message_id: str) -> str | None:
        if not (upload := self._by_message.get(message_id)) or upload.is_over:
            return None
        return "its files are being uploaded" + (f" again. {upload.error.message}" if upload.error else "")

    def files(self) -> list[NewAttachment]:
        return [file for upload in self._by_message.values() for file in upload.files]

    def forget(self, message_id: str | None) -> None:
        """End a send's upload, once it has a verdict. If it is posted again, the coordinator is asked anew."""
        if upload := self._by_message.pop(message_id, None):
            upload.is_wanted = False
            upload.tried.set()
            if upload.task:
                upload.task.cancel()

    async def run(self, ended: Wakeup) -> None:
        """Carry out the uploads, and set `ended` after each."""
        async with asyncio.TaskGroup() as group:
            while True:
                upload = await self._starting.get()
                upload.task = group.create_task(self._keep_trying(upload), name="upload")
                upload.task.add_done_callback(lambda _: ended.set())

    async def _keep_trying(self, upload: _Upload) -> None:
        backoff = Backoff("upload")
        while upload.is_wanted:
            try:
                await self._upload(upload.files)
                upload.error = None
            except RogerError as error:
                upload.error = error
            upload.is_over = not upload.error or upload.error.code in _FINAL
            upload.tried.set()
            if upload.is_over or not upload.error:
                return
            await asyncio.sleep(backoff.failed(upload.error))

    async def _upload(self, files: list[NewAttachment]) -> None:
        by_hash = {file.sha256: file for file in files}
        for sha256 in (await self._link.call(MISSING_UPLOADS, UploadCheck(list(by_hash)))).hashes:
            file = by_hash[sha256]
            try:
                with open(self._copies.path(file), "rb") as copy:
                    if os.fstat(copy.fileno()).st_size != file.size:
                        raise RogerError("attachment_missing", _COPY_LOST)
                    uploaded = await self._link.upload(partial(copies.read, copy), file.size)
            except FileNotFoundError:
                raise RogerError("attachment_missing", _COPY_LOST) from None
            except OSError as error:
                raise RogerError("unavailable", f"Its copy cannot be read: {error.strerror}.") from None
            if uploaded.sha256 != sha256:
                if not await self._copies.has(file):
                    raise RogerError("attachment_missing", _COPY_LOST)
                raise RogerError("unavailable", "The file was changed on its way.")
