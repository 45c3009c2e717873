"""Records which message names which file. A file is reached only through a message, and never by its hash."""

from datetime import timedelta

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_contract.models.link import Outgoing
from roger_contract.models.messages import Message
from roger_contract.wire import invalid
from roger_coordinator.attachments.store import StoredFile
from roger_coordinator.db.database import Tx

Files = dict[str, str]  # a file's ID, by its name in a message

# The lock keeps retention from deleting a file that is about to be named.
_UPLOADED = """
    SELECT sha256, size, id FROM files JOIN uploads ON file = id WHERE sha256 = ANY($1) AND host = $2
    FOR KEY SHARE OF files
"""
_ADD = """
    INSERT INTO attachments (message_id, name, file, review_at)
    SELECT $1, name, file, clock() + $4 FROM unnest($2::text[], $3::uuid[]) AS a(name, file)
"""
_FIND = "SELECT id, size, sha256 FROM attachments JOIN files ON id = file WHERE message_id = $1 AND name = $2"
_KEPT = "SELECT message_id::text, name FROM attachments WHERE message_id = ANY($1)"


async def resolve(tx: Tx, item: Outgoing) -> Files:
    """Find the files that a send names, among those that its host has uploaded. Raise if one is not."""
    if item.content.attach:
        raise invalid("attach: only a daemon can read your files. Upload each, and name it in attachments.", "attach")
    if not (wanted := item.content.attachments):
        return {}
    rows = await tx.db.fetch(_UPLOADED, [attachment.sha256 for attachment in wanted], tx.origin.host)
    uploaded = {(row["sha256"], row["size"]): row["id"] for row in rows}
    files = {a.name: uploaded[a.sha256, a.size] for a in wanted if (a.sha256, a.size) in uploaded}
    missing = next((attachment.name for attachment in wanted if attachment.name not in files), None)
    if missing is None or (item.stub and (item.upload_failed or item.cancelled)):  # better its words than nothing
        return files
    if item.upload_failed:
        raise RogerError("attachment_missing", f"{missing!r} could not be uploaded. {item.upload_failed}")
    problem = f"{missing!r} has not been uploaded with that size and hash. Upload it, and send again."
    if item.queued_for is not None:  # its daemon does that. With no lanes, all of the sender's later mail waits
        raise RogerError("rate_limited", problem, {"retryAfter": 1})
    raise RogerError("attachment_missing", problem)


async def add(tx: Tx, message_id: str, files: Files) -> None:
    if files:
        kept_for = timedelta(seconds=tx.policy.attachment_seconds)
        await tx.db.execute(_ADD, message_id, list(files), list(files.values()), kept_for)


async def find(tx: Tx, message: Message, name: str) -> StoredFile:
    """Return the file that a message has under this name."""
    message.attachment(name)
    if row := await tx.db.fetchrow(_FIND, message.id, name):
        return StoredFile(*row)
    problem = f"{name!r} of {ids.short(message.id)} was removed, and is no longer kept. Ask its sender for it."
    raise RogerError("attachment_removed", problem)


async def mark_removed(tx: Tx, messages: list[Message]) -> None:
    """Mark those of these messages' attachments that are no longer kept."""
    if with_files := [message for message in messages if message.attachments]:
        kept = set(map(tuple, await tx.db.fetch(_KEPT, [message.id for message in with_files])))
        for message in with_files:
            for attachment in message.attachments or ():
                attachment.removed = (message.id, attachment.name) not in kept or None
