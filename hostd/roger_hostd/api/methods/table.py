"""Maps each operation that the daemon takes part in to its method. Any other goes straight to the coordinator."""

from collections.abc import Awaitable, Callable
from typing import Any

from roger_contract import operations as op
from roger_contract.operations import Operation
from roger_hostd.api import impersonation
from roger_hostd.api.caller import SocketCaller
from roger_hostd.api.methods import (
    attachments,
    claiming,
    doorbell,
    identity,
    overviews,
    reading,
    sending,
    waiting,
    workers,
)
from roger_hostd.storage.journal import Change

Method = Callable[[SocketCaller, Any], Awaitable[Any]]

METHODS: dict[Operation[..., Any], Method] = {
    op.ADDRESS: identity.address,
    op.WHOAMI: identity.whoami,
    op.IDENTITY: identity.identity,
    op.BOARD_LINK: identity.board_link,
    op.ACTIVITY: identity.activity,
    op.LEAVE: identity.leave,
    op.SEND: sending.send,
    op.REPLY: sending.reply,
    op.CANCEL: sending.cancel,
    op.STATUS: sending.status,
    op.WAIT: waiting.wait,
    op.BOARD: overviews.board,
    op.PEERS: overviews.peers,
    op.CHECK: overviews.check,
    op.READ: reading.read,
    op.ATTACHMENT: attachments.attachment,
    op.FILE: reading.file,
    op.FILE_ALL: reading.file_all,
    op.INBOX: reading.page,
    op.LISTEN: reading.listen,
    op.RECEIVE: reading.receive,
    op.VERIFY: lambda caller, _: caller.host.offers.count(caller.session),
    op.FETCH: lambda caller, request: caller.host.leasing.fetch(caller.session, request),
    op.ACK: lambda caller, request: caller.host.leasing.ack(caller.session, request),
    op.DOORBELL: doorbell.doorbell,
    op.CLAIM: claiming.claim,
    op.RELEASE: claiming.release,
    op.CONFLICTS: claiming.conflicts,
    op.EDIT: claiming.edit,
    op.SPAWN: workers.spawn,
    op.PEEK: workers.peek,
    op.STOP: workers.stop,
}
# A session must be told if a restore undoes one of these.
_JOURNALLED = {op.CLAIM, op.RELEASE, op.IDENTITY, op.ROOM_CREATE, op.ROOM_JOIN, op.ROOM_LEAVE, op.ROOM_SET}
_JOURNALLED |= {op.QUEUE_JOIN, op.QUEUE_LEAVE, op.REASSIGN}
_JOURNALLED |= {op.ROOM_LINK, op.ROOM_UNLINK, op.NOSTR_ALLOW, op.NOSTR_DENY}
# Scripts may do these, and agents may not, so an agent must not get at them by posing as a script.
_NOT_FOR_AGENTS = {op.GUARD_RELEASE: "lift a guard", op.GUARD_CAP: "change a wake cap"}
_NOT_FOR_AGENTS |= dict.fromkeys(
    (op.NOSTR_LINKS, op.NOSTR_REPORT, op.NOSTR_NEXT, op.NOSTR_SENT, op.NOSTR_RECEIVE), "be the Nostr bridge"
)
# These change what `board` or `check` would say.
_CHANGE_OVERVIEWS = {*_JOURNALLED, op.SEND, op.REPLY, op.CANCEL, op.ACTIVITY}


async def perform(caller: SocketCaller, operation: Operation[..., Any], request: object) -> Any:
    """Carry out an operation for a caller, by its method here or on the coordinator."""
    if operation in _NOT_FOR_AGENTS:
        impersonation.forbid(caller.host, caller.pid, _NOT_FOR_AGENTS[operation])
    method = METHODS.get(operation)
    result = await (method(caller, request) if method else caller.forward(operation, request))
    if operation in _CHANGE_OVERVIEWS:
        caller.host.last_known.note_answer(caller.session, request, result)
    if operation in _JOURNALLED:
        await caller.host.batch_log.record_change(Change(session=caller.session.id, operation=operation.name))
    return result
