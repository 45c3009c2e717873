"""The methods that wait for messages or a claim. The coordinator decides, unless it is away and this host knows."""

import json
import sqlite3
from dataclasses import replace
from functools import partial

from roger_contract import ids, states, wire
from roger_contract import operations as op
from roger_contract.errors import RogerError
from roger_contract.models.claims import Claimed, ClaimRequest
from roger_contract.models.messages import Message
from roger_contract.models.sending import Task
from roger_contract.models.tracking import Status, Wait, Waited
from roger_hostd.api.caller import SocketCaller
from roger_hostd.api.long_polls import LongPoll
from roger_hostd.api.methods.reading import fetch_files, local_copy, note_shown
from roger_hostd.inbound import interruptions
from roger_hostd.sessions import corrections
from roger_hostd.storage import inbox


async def wait(caller: SocketCaller, request: Wait) -> Waited:
    waited = await outcome(caller, request)
    for message in mail_in(waited):
        await note_shown(caller, message)
    return waited


def mail_in(waited: Waited) -> list[Message]:
    return list(filter(None, [waited.question, waited.interruption, *(status.answer for status in waited.messages)]))


async def outcome(caller: SocketCaller, request: Wait) -> Waited:
    """Wait, also for what is still in the outbox, and acknowledge nothing."""
    request = replace(request, wait_id=(wait_id := request.wait_id or ids.mint()))
    poll = LongPoll(caller, partial(_ask, caller, request), request.ids, partial(_own_answer, caller, request))
    try:
        waited = await poll.answer(request.timeout)
    except RogerError as error:
        if error.transient and len(queued := await _in_outbox(caller, request)) == len(request.ids):
            return Waited(outcome="timeout", messages=queued)
        raise
    if mail := waited.question or waited.interruption:
        interruptions.note_ended(caller.session, mail.id, wait_id)
    await fetch_files(caller, mail_in(waited))
    return waited


async def _ask(caller: SocketCaller, request: Wait, seconds: float) -> Waited:
    """Ask the coordinator. Before believing that it knows no such message, rule out that a restore forgot it."""
    try:
        return await _ask_once(caller, request, seconds)
    except RogerError as error:
        if error.code != "not_found":
            raise
    await caller.host.batch_log.checkpoint()
    return await _ask_once(caller, request, seconds)


async def _ask_once(caller: SocketCaller, request: Wait, seconds: float) -> Waited:
    queued = await _in_outbox(caller, request)
    try:
        return await caller.forward(op.WAIT, replace(request, timeout=seconds))
    except RogerError as error:
        if not (queued and error.code == "not_found"):
            raise
    if any(status.state != "queued" for status in queued):  # it has ended here, so the coordinator never has it
        return Waited(outcome="finished", messages=queued)
    raise RogerError("unavailable", f"{ids.short(queued[0].id)} is still in this host's outbox.")


async def _in_outbox(caller: SocketCaller, request: Wait) -> list[Status]:
    return [status for name in request.ids if (status := await caller.host.outbox.status(name))]


async def _own_answer(caller: SocketCaller, request: Wait) -> Waited | None:
    """Finish a wait from this host's copy: by the answers that have come, the sends that have ended, or other mail."""
    ended = [status for status in await _in_outbox(caller, request) if status.state != "queued"]
    answered = []
    for name in request.ids if request.until != "delivered" else ():
        rows = await caller.host.store.read(inbox.containing, caller.session.id, name)
        answered += [status for row in rows if (status := _ended_by(row, name))][:1]
    if len(known := ended + answered) < (1 if request.any else len(request.ids)):
        if not (found := await _own_interruption(caller, request.wait_id, request.ids)):
            return None
        ending, mail = found
        question, interruption = (mail, None) if ending == "question" else (None, mail)
        return Waited(outcome=ending, messages=known, question=question, interruption=interruption, offline=True)
    succeeded = all(status.task and status.task.state == "done" for status in known)
    return Waited(outcome="finished", succeeded=succeeded, messages=known, offline=bool(answered) or None)


async def _own_interruption(
    caller: SocketCaller, wait_id: str | None, awaited: list[str]
) -> tuple[interruptions.Outcome, Message] | None:
    host = caller.host
    if host.link.online:  # the coordinator knows better
        return None
    await host.evidence.check(caller.session)
    if not (found := await interruptions.find(host.store, caller.session, wait_id or "", awaited, host.clock())):
        return None
    ending, row = found
    return ending, local_copy(row)


def _ended_by(row: sqlite3.Row, name: str) -> Status | None:
    """Return the status of the task with this name, if the row is its owner's answer."""
    fields = json.loads(row["envelope"])
    if corrections.move_in(fields) not in states.ANSWERS or not ids.identifies(name, fields.get("re", "")):
        return None
    task = Task(state=states.TASK["open", fields["move"]], owner=fields["from"])
    return Status(id=fields["re"], state="accepted", deliveries=[], task=task, answer=local_copy(row))


async def claim(caller: SocketCaller, request: ClaimRequest) -> Claimed:
    """Pass a claim on. One that may wait does so through an outage too: asking again only renews it."""
    if not request.wait:
        return await caller.forward(op.CLAIM, request)
    request = replace(request, wait_id=(wait_id := request.wait_id or ids.mint()))

    async def ask(seconds: float) -> Claimed:
        return await caller.forward(op.CLAIM, replace(request, wait=seconds))

    async def end_if_needed() -> None:
        if found := await _own_interruption(caller, wait_id, []):
            text = f"Stopped waiting, because message {ids.short(found[1].id)} needs you first. Nothing was claimed."
            raise RogerError("claim_conflict", text, {"outcome": "interrupted", "interruption": wire.dump(found[1])})

    try:
        return await LongPoll(caller, ask, own_answer=end_if_needed).answer(request.wait)
    except RogerError as error:
        if mail := mail_behind(error):
            interruptions.note_ended(caller.session, mail.id, wait_id)
            await fetch_files(caller, [mail])
            details = error.details or {}
            details["question" if "question" in details else "interruption"] = wire.dump(mail)
        raise


def mail_behind(error: RogerError) -> Message | None:
    """Return the message that has ended a wait for a claim."""
    details = error.details or {}
    fields = details.get("question") or details.get("interruption")
    return wire.load(Message, fields) if fields else None
