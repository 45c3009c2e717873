"""Reads a session's notices, and puts a message in a state that is hard to reach."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from roger_coordinator.db.database import Origin
from roger_coordinator.mail import sending
from tests.rig.waiting import until


def notices(session):
    """The kind of each notice that a session has been sent, oldest first."""
    return [m.data["notice"] for m in session.inbox(limit=200).messages if m.type == "notice"]


def dead_letter(sender, recipient, body, **options):
    """Send a message, and report it as a daemon reports mail that was leased for a day and never acknowledged."""
    sent = sender.send(recipient.at, body, **options)
    [delivery] = sender.sees(sent.id, "received").deliveries
    outcome = {"session": recipient.id, "id": sent.id, "seq": delivery.seq, "state": "dead"}
    report = {"outcomes": [outcome | {"reason": "it was not acknowledged within 24 hours"}]}
    recipient.host.http().post("report", json=report).raise_for_status()
    return sent


@contextmanager
def uncommitted(fleet, sender, request):
    """Give the outcome of a send that has taken its position in the log, and that commits when the block ends."""
    written, may_commit = [], asyncio.Event()

    async def write(tx):
        written.append(await sending.send(tx, request))
        await may_commit.wait()

    async def commit():
        may_commit.set()

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(fleet.run, fleet.coordinator.database.transact(write, Origin("a", sender.id)))
        try:
            yield until(lambda: written, "the send to be written")[0]
        finally:
            fleet.run(commit())
        writing.result()
