"""The methods that read a session's mail, from the host's own copy if the coordinator is away."""

import json
import sqlite3
from dataclasses import replace

from roger_contract import addresses, envelope, ids, wire
from roger_contract import operations as op
from roger_contract.errors import RogerError
from roger_contract.models import local, messages, tracking
from roger_contract.models.link import Directive
from roger_hostd.api.caller import SocketCaller
from roger_hostd.storage import inbox
from roger_hostd.storage.inbox_states import PUBLIC


async def receive(caller: SocketCaller, request: local.Receive) -> local.Mail:
    return await caller.host.offers.receive(caller.session, request, by_command=caller.is_command)


async def read(caller: SocketCaller, request: messages.About) -> messages.Message:
    message = await find(caller, request)
    await fetch_files(caller, [message])
    if not caller.is_onlooker:
        await note_shown(caller, message)
    return message


async def fetch_files(caller: SocketCaller, mail: list[messages.Message]) -> None:
    """Bring the files of mail that is about to be shown. Only an agent, which needs a path, gets those of others'."""
    session = caller.session
    is_agent = session.profile.kind == "agent"
    if wanted := [m for m in mail if m.attachments and (is_agent or addresses.session_of(m.to) == session.id)]:
        await caller.host.downloads.add_paths(wanted)


async def find(caller: SocketCaller, request: messages.About) -> messages.Message:
    """Get a message from the coordinator, or else from this host's copy of the caller's mail."""
    session = caller.session
    try:
        return await caller.forward(op.READ, request)
    except RogerError as error:
        rows = await caller.host.store.read(inbox.matching, session.id, request.id) if error.transient else []
        if len(rows) != 1 or not ids.identifies(request.id, rows[0]["id"]):
            raise
        return local_copy(rows[0])


async def note_shown(caller: SocketCaller, message: messages.Message) -> None:
    """Take an answer that holds a whole message as its delivery: at once by token, or once the transcript has it."""
    caller.host.baselines.note_read(caller.session, message)
    await caller.host.leasing.acknowledge_shown(caller.session, message)
    caller.host.watcher.expect(caller.session)


async def is_in_context(caller: SocketCaller, message: messages.Message) -> bool:
    """Tell whether the session's transcript has taken this message since it last lost its context."""
    session = caller.session
    await caller.host.evidence.check(session)
    rows = await caller.host.store.read(inbox.matching, session.id, message.id)
    return any(row["evidence"] == "transcript" and row["settled_at"] > session.profile.context_since for row in rows)


async def page(caller: SocketCaller, query: messages.InboxQuery) -> messages.Messages:
    await caller.host.evidence.check(caller.session)
    try:
        return await caller.forward(op.INBOX, query)
    except RogerError as error:
        if not error.transient:
            raise
    rows = await caller.host.store.read(inbox.page, caller.session.id, query)
    return messages.Messages(
        messages=[replace(local_copy(row), envelope=None) for row in rows[: query.limit]],
        next=rows[-2]["seq"] if len(rows) > query.limit else None,
        offline=True,
    )


def local_copy(row: sqlite3.Row) -> messages.Message:
    """Make a message from its row in this host's inbox."""
    fields = json.loads(row["envelope"]) | {"state": PUBLIC[row["state"]], "envelope": row["envelope"]}
    return wire.load(messages.Message, {"subject": envelope.subject_of(fields["body"]), **fields})


async def file(caller: SocketCaller, request: messages.About) -> tracking.Status:
    host, session = caller.host, caller.session
    await host.evidence.check(session)
    status = await caller.forward(op.FILE, request)
    # The coordinator recalls it too, but the caller may ask for its mail before that arrives.
    await host.leasing.acknowledge(session, status.id)
    recall = Directive(number=0, kind="recall", session=session.id, id=status.id)
    await host.store.write(inbox.withdraw, recall, host.clock())
    return status


async def file_all(caller: SocketCaller, request: object) -> tracking.Filed:
    await caller.host.evidence.check(caller.session)
    return await caller.forward(op.FILE_ALL, request)


async def listen(caller: SocketCaller, request: local.Listen) -> local.Pending:
    """Make this connection the session's runtime, which gets its notifications."""
    session = caller.session
    if (present := session.runtime) and present is not caller.connection:
        if not request.replace:
            raise RogerError("session_busy", "Another runtime is listening for this session. Stop it, or use receive.")
        present.hang_up()
    if present is not caller.connection and request.fresh:
        session.offered.clear()
    session.runtime = caller.connection
    return await caller.host.offers.count(session)
