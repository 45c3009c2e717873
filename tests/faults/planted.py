"""`roger` with bugs in it, to show that the checks can fail: `python -m tests.faults.planted BUG,BUG hostd CONFIG`."""

import asyncio
import sqlite3
import sys

from roger_ops import main


def receipt_before_commit():
    from roger_hostd.inbound.intake import Intake

    async def take(self, event, honest=Intake._take):
        if event.deliveries:
            self.reporter.received(event.deliveries, [])
            await self.reporter.flush()
        await honest(self, event)

    Intake._take = take


def cursor_skips():
    from roger_coordinator.mail.stream import Stream

    async def page(self, honest=Stream._page):
        found = await honest(self)
        for delivery in {delivery.session: delivery for delivery in found[0] or []}.values():
            if delivery.seq % 5 == 0:
                self._sent[delivery.session] = {str(delivery.epoch): delivery.seq + 1}
        return found

    Stream._page = page


def evidence_unchecked():
    from roger_hostd.inbound.offers import Offers
    from roger_hostd.storage import inbox

    async def receive(self, session, request, honest=Offers.receive, **options):
        mail = await honest(self, session, request, **options)
        await self.store.write(inbox.deliver, session.id, [o.id for o in mail.offers], "transcript", self.clock())
        self.reporter.settled()
        return mail

    Offers.receive = receive


def any_ending_succeeds():
    from roger_coordinator.tracking import waits

    assert waits._has_succeeded
    waits._has_succeeded = lambda *_: True


def wait_sleeps_on():
    """A wait that has blocked hears nothing more: not from the coordinator, and not from its own host."""
    from roger_coordinator.tracking import waits
    from roger_hostd.api.long_polls import LongPoll

    assert waits.Blocked and LongPoll._overdue
    waits.Blocked = lambda _, otherwise, honest=waits.Blocked, **more: honest(["never"], otherwise, **more)
    LongPoll._overdue = lambda *_: asyncio.Event().wait()


def download_unverified():
    """A download that ends early passes for the whole file."""
    from roger_hostd.storage.copies import Copies

    async def save(self, file, chunks):
        content = b"".join([chunk async for chunk in chunks])
        with self._unfinished() as (target, path):
            target.write(content[:-1])
            self._finish(target, path, file)

    assert Copies.save
    Copies.save = save


def tasks_stay_behind():
    from roger_coordinator.sessions import endings

    honest = endings._INHERIT
    endings._INHERIT = honest.replace("CASE owner WHEN $1 THEN $2", "CASE owner WHEN $1 THEN owner")
    assert honest != endings._INHERIT


def wait_misses_cancellations():
    _wait_misses("cancelled")


def wait_misses_deliveries():
    _wait_misses("delivered")


def _wait_misses(state):
    from roger_coordinator.tracking import waits

    async def finish(tx, status, request, honest=waits._finish):
        return (status.task or status).state != state and await honest(tx, status, request)

    waits._finish = finish


def job_given_twice():
    """The first member in line gets a copy of each job too."""
    from roger_coordinator.inboxes.new_mail import NewDelivery
    from roger_coordinator.queues import handover

    other = """
        SELECT session FROM member_states WHERE session <> $2 AND state = 'free'
        AND NOT EXISTS (SELECT FROM deliveries WHERE message_id = $1 AND recipient = session)
    """

    async def deliver(work, offers, honest=handover.deliver):
        await honest(work, offers)
        for offer in offers:
            if member := await work.tx.db.fetchval(other, offer.task.id, offer.owner):
                await work.inboxes.lock([member])
                work.inboxes.add_delivery(offer.task.id, NewDelivery(member, "normal"), **plainly)

    plainly = {"from_person": False, "alert": False, "expires_at": None, "handover": None}
    handover.deliver = deliver


def cancel_overrules_a_result():
    from roger_contract import states

    assert ("done", "cancel") not in states.TASK
    states.TASK["done", "cancel"] = "cancelled"


def dependencies_uncounted():
    from roger_coordinator.work import backlog

    honest = backlog._ENTER
    backlog._ENTER = honest.replace("<> 'done'", "= 'waiting'")
    assert honest != backlog._ENTER


def dependents_forgotten():
    from roger_coordinator.work import backlog

    assert backlog.record_done
    backlog.record_done = lambda *_: asyncio.sleep(0)


def only_equal_claims_overlap():
    from roger_contract import jobs

    assert jobs.overlap_test
    jobs.overlap_test = lambda claims: lambda other: any(claim.key == other.key for claim in claims)


def restore_unheeded():
    """A result that is sent again does not show whose job it was, and the next owner is told nothing."""
    from roger_coordinator.work import restores

    assert restores.recognise_owner and restores.MAY_HAVE_RUN
    restores.recognise_owner, restores.MAY_HAVE_RUN = lambda *_, **__: asyncio.sleep(0), "false"


def sqlite_unsynced():
    class Careless(sqlite3.Connection):
        def executescript(self, script):
            return super().executescript(script.replace("synchronous = FULL", "synchronous = NORMAL"))

    honest = sqlite3.connect
    sqlite3.connect = lambda *arguments, **options: honest(*arguments, **options, factory=Careless)


def transcript_unsynced():
    from roger_hostd.transcripts import scanner

    assert scanner.sync
    scanner.sync = lambda *_: None


if __name__ == "__main__":
    for bug in sys.argv.pop(1).split(","):
        globals()[bug]()
    sys.exit(main.main())
