"""The methods that send a message, and follow or cancel it."""

from contextlib import suppress

from roger_contract import ids, states
from roger_contract import operations as op
from roger_contract.errors import RogerError
from roger_contract.models import messages, sending, sessions, tracking
from roger_contract.models.link import Outgoing
from roger_hostd.api.caller import SocketCaller
from roger_hostd.api.methods import attachments, stamps
from roger_hostd.machine import claim_paths
from roger_hostd.storage import inbox
from roger_hostd.storage.inbox_states import State
from roger_hostd.storage.journal import Change


async def send(caller: SocketCaller, request: sending.Send) -> sending.Sent:
    if request.await_recipient and not request.to.lstrip("@").startswith(("*", "#", "+")):
        # Whatever goes wrong here, the send itself gives the verdict.
        with suppress(RogerError):
            await caller.forward(op.FIND, sessions.Find(request.to, wait=request.await_recipient))
        request.await_recipient = 0
    item = Outgoing(session=caller.session.id, workspace=caller.workspace, send=request)
    return await _complete_and_send(caller, item)


async def reply(caller: SocketCaller, request: sending.Reply) -> sending.Sent:
    host, session = caller.host, caller.session
    sent = await _complete_and_send(caller, Outgoing(session=session.id, workspace=caller.workspace, reply=request))
    if request.move == "ack":  # it may know the task only from a list
        with suppress(RogerError):
            rows = await host.store.read(inbox.matching, session.id, request.re)
            if len(rows) == 1 and rows[0]["state"] == State.PENDING:
                host.baselines.note_shown(session, [rows[0]["envelope"]])
    if session.evidence == "token":
        with suppress(RogerError):  # the reply stands, whatever becomes of this
            rows = await host.store.read(inbox.matching, session.id, request.re)
            if len(rows) == 1 and (sent.state != "queued" or ids.identifies(request.re, rows[0]["id"])):
                await host.leasing.acknowledge(session, rows[0]["id"])
    return sent


async def _complete_and_send(caller: SocketCaller, item: Outgoing) -> sending.Sent:
    """Add what only this host knows. The ID is minted here at the latest, so that a retry is recognised."""
    content = item.content
    content.id = content.id or ids.mint()
    may_be_task = content.task or content.deadline or content.claims or content.type in states.TASK_TYPES
    waits = item.send and (item.send.after or item.send.to.startswith("+"))
    workdir = caller.checkout if may_be_task or waits else None
    if workdir and content.claims:
        content.claims, content.disk = claim_paths.to_claim(workdir, content.claims)
    if content.attach:
        content.attach = attachments.absolute(caller, content.attach)
    async with caller.session.stamping:  # so that the session's next send does not overtake one that waits for git
        if item.reply and item.reply.move in ("result", "fail"):
            item.git = await stamps.result(caller, item.reply.re)
        elif workdir:
            await stamps.task(caller, item, workdir)
    return await caller.host.attaching.send(item)


async def cancel(caller: SocketCaller, request: tracking.Cancel) -> tracking.Status:
    host, session = caller.host, caller.session.id
    if withdrawn := await host.outbox.withdraw(session, request):
        return withdrawn
    status = await caller.forward(op.CANCEL, request)
    await host.batch_log.record_change(
        Change(session=session, operation="cancel", cancelled=status.id, reason=request.reason)
    )
    return status


async def status(caller: SocketCaller, request: messages.About) -> tracking.Status:
    queued = await caller.host.outbox.status(request.id)
    if queued and not caller.host.link.online:
        return queued
    await caller.host.evidence.check(caller.session)
    try:
        return await caller.forward(op.STATUS, request)
    except RogerError as error:
        if queued and (error.transient or error.code in ("not_found", "session_busy")):
            return queued
        raise
