"""The method that fetches an attachment, and what other methods need for files: their paths, and the tools' rule."""

import asyncio
import os

from roger_contract import captions, ids
from roger_contract.errors import RogerError
from roger_contract.models.attachments import Attachment, AttachmentQuery
from roger_contract.models.messages import About, Message
from roger_contract.models.sending import Content
from roger_hostd.api.caller import SocketCaller
from roger_hostd.api.methods import reading
from roger_hostd.machine import attachable, source_files


async def attachment(caller: SocketCaller, request: AttachmentQuery) -> Attachment:
    message = await reading.find(caller, About(request.id))
    file = message.attachment(request.name)
    try:
        async with asyncio.timeout(request.timeout):
            file.path = await caller.host.downloads.fetch(message.id, file)
    except TimeoutError:
        raise RogerError("unavailable", "The file is still on its way. Ask again to go on waiting.") from None
    return file


def absolute(caller: SocketCaller, paths: list[str], folder: str | None = None) -> list[str]:
    """Return paths as the daemon can open them. They are relative to `folder`, or to that of the caller's hello."""
    folder = folder or (caller.workdir.folder if caller.workdir else caller.session.profile.folder)
    if not folder and (relative := next((path for path in paths if not os.path.isabs(path)), None)):
        raise source_files.refusal(relative, "is relative to no known folder. Give its whole path")
    return [os.path.join(folder or "", path) for path in paths]


async def check_for_tool(caller: SocketCaller, content: Content) -> None:
    """Refuse a tool call that attaches a file which its harness might not let it read."""
    if not content.attach:
        return
    host, workdir = caller.host, caller.session.workdir or caller.workdir
    content.attach = absolute(
        caller, list(map(os.path.expanduser, content.attach)), workdir.folder if workdir else None
    )
    for path in content.attach:
        await asyncio.to_thread(attachable.check, path, workdir, host.copies.folder)


def caption(message: Message) -> str | None:
    """Word the line that says where a message's files are, once `Downloads.add_paths` has looked."""
    places = [captions.place(file.path, file.problem) for file in message.attachments or ()]
    return f"{ids.short(message.id)}: {captions.attached(places)}" if places else None
