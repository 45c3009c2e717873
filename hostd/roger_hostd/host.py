"""Builds the daemon's parts, and lists their background loops."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from roger_contract.models.link import Incoming
from roger_contract.settings import HostSettings
from roger_hostd.doorbell.ringer import Ringer
from roger_hostd.git.checkouts import Checkouts
from roger_hostd.inbound.baselines import Baselines
from roger_hostd.inbound.downloads import Downloads
from roger_hostd.inbound.edit_guard import EditGuard
from roger_hostd.inbound.evidence import Evidence
from roger_hostd.inbound.intake import Intake
from roger_hostd.inbound.known_claims import KnownClaims
from roger_hostd.inbound.leases import Leasing
from roger_hostd.inbound.offers import Offers
from roger_hostd.inbound.reporter import Reporter
from roger_hostd.inbound.waiters import Waiters
from roger_hostd.inbound.watcher import Watcher
from roger_hostd.link.client import Link
from roger_hostd.notifications.command import Command
from roger_hostd.notifications.desktop import Desktop
from roger_hostd.notifications.notifier import Notifier
from roger_hostd.outbound.attaching import Attaching
from roger_hostd.outbound.batch_log import BatchLog
from roger_hostd.outbound.batch_sender import BatchSender
from roger_hostd.outbound.drainer import OutboxDrainer
from roger_hostd.outbound.outbox import Outbox
from roger_hostd.outbound.sender import Sender
from roger_hostd.outbound.uploads import Uploads
from roger_hostd.sessions.last_known import LastKnown
from roger_hostd.sessions.notes import Notes
from roger_hostd.sessions.roster import Roster
from roger_hostd.sessions.runs import Runs
from roger_hostd.sessions.session import Session
from roger_hostd.storage.copies import Copies
from roger_hostd.storage.journal import Journal
from roger_hostd.storage.store import Store
from roger_hostd.timing import Clock
from roger_hostd.upkeep.copy_retention import CopyRetention
from roger_hostd.upkeep.heartbeat import Heartbeat
from roger_hostd.upkeep.housekeeping import Housekeeping
from roger_hostd.workers.registry import Registry
from roger_hostd.workers.reports import WorkerReports
from roger_hostd.workers.requests import WorkerRequests
from roger_hostd.workers.spawning import Spawner
from roger_hostd.workers.stopping import Stopper


class Host:
    """Each part is built from those above it, so none depends on another in a circle."""

    def __init__(
        self,
        settings: HostSettings,
        store: Store,
        journal: Journal,
        link: Link,
        clock: Clock,
        reread: Callable[[], HostSettings] | None = None,
    ) -> None:
        self.settings, self.store, self.journal, self.link, self.clock = settings, store, journal, link, clock
        self.roster = Roster(settings, store, journal, link, clock)
        self.known_claims = KnownClaims(store, clock)
        self.last_known = LastKnown(settings.host_id, store, link, self.roster, self.known_claims, clock)
        self.copies = Copies(settings.state_dir, clock)
        self.checkouts = Checkouts()

        # Outbound
        self.uploads = Uploads(link, self.copies)
        self.outbox = Outbox(store, journal, link, self.roster, self.uploads, clock)
        self.batch_log = BatchLog(link, journal, self.outbox)
        batch_sender = BatchSender(self.batch_log, self.roster)
        self.sender = Sender(batch_sender, self.batch_log, self.outbox)
        self.attaching = Attaching(self.sender, self.uploads, self.copies, store)
        self.drainer = OutboxDrainer(self.outbox, batch_sender, self.batch_log, store, link, clock)

        # Inbound
        self.reporter = Reporter(store, link)
        self.evidence = Evidence(store, self.reporter, clock)
        self.watcher = Watcher(self.evidence, clock)
        self.notes = notes = Notes(store, link, self.roster, clock)
        self.baselines = Baselines(store, self.roster, self.checkouts, clock)
        self.offers = Offers(store, self.evidence, self.watcher, self.reporter, notes, self.baselines, clock)
        self.leasing = Leasing(store, self.reporter, notes, self.baselines, clock)
        self.waiters = Waiters()
        self.ringer = Ringer(store, self.roster, link, self.evidence, self.reporter, clock)
        on_ready: list[Callable[[Session], None]] = [self.watcher.expect, self.ringer.schedule]
        self.downloads = Downloads(store, link, self.copies, self.roster, clock, on_ready)

        # Notifications
        self.command = Command(settings.notify_command)
        wanted = settings.desktop_notifications
        desktop = Desktop(is_wanted=not settings.notify_command if wanted is None else wanted)
        self.notifiers = {each.kind: Notifier(settings.user, each, link) for each in (desktop, self.command)}

        # Upkeep
        self.heartbeat = Heartbeat(self.roster, link, self.outbox, self.evidence, self.reporter, clock)
        self.roster.report_exits = self.heartbeat.report_exits
        copy_retention = CopyRetention(self.copies, store, self.uploads, self.drainer.is_in_step, clock)
        self.housekeeping = Housekeeping(
            store, self.roster, self.outbox, self.evidence, self.leasing, self.last_known, copy_retention, clock
        )
        self.heartbeat.on_left = self.housekeeping.archive_finished

        # Workers
        self.workers = Registry(settings, reread or (lambda: settings), store, self.roster)
        self.worker_reports = WorkerReports(self.workers, self.roster, link, self.batch_log)
        self.stopper = Stopper(self.workers, self.worker_reports, self.roster, self.heartbeat)
        self.spawner = Spawner(self.workers, self.worker_reports, self.roster, link)
        self.worker_requests = WorkerRequests(self.workers, self.spawner, self.stopper, link)

        # The stream, which sets most of them going
        self.intake = Intake(
            settings.host_id,
            store,
            link,
            self.roster,
            self.reporter,
            self.known_claims,
            clock,
            on_mail=[
                self.downloads.consider,
                self.command.consider,
                self._expect_evidence,
                self.ringer.consider,
                self.waiters.on_mail,
            ],
            on_connect=[
                self.heartbeat.wakeup.set,
                self.drainer.reconnected,
                self.waiters.on_connect,
                self.worker_reports.wakeup.set,
                *(notifier.reconnected for notifier in self.notifiers.values()),
            ],
            on_nudge=self.ringer.nudge,
            on_notifications=[notifier.hinted for notifier in self.notifiers.values()],
            on_worker_requests=self.worker_requests.wakeup.set,
        )
        self.edit_guard = EditGuard(settings, self.known_claims, self.roster, link, clock, self.sender.send_unwatched)
        self.runs = Runs(self.roster, clock)

    async def load(self) -> None:
        self.copies.drop_unfinished()
        await self.roster.load()
        await self.outbox.load()
        await self.last_known.load()
        await self.known_claims.load()
        await self.workers.load()

    def loops(self) -> dict[str, Callable[[], Coroutine[Any, Any, None]]]:
        """List the background loops by name. Each runs for as long as the daemon does."""
        return {
            "sender": self.sender.run,
            "uploads": partial(self.uploads.run, self.outbox.changed),
            "outbox": self.drainer.run,
            "checkpoints": partial(self.batch_log.checkpoint_after, self.roster.change_journalled),
            "journal": partial(self.journal.run, self.drainer.is_in_step),
            "link": partial(
                self.link.recover_from_hangs, self.heartbeat.wakeup, self.outbox.changed, self.reporter.wakeup
            ),
            "intake": self.intake.run,
            "downloads": self.downloads.run,
            "reporter": self.reporter.run,
            "watcher": self.watcher.run,
            "checkouts": self.checkouts.run,
            "baselines": self.baselines.run,
            "alerts": self.command.run_alerts,
            **{f"{kind} notifications": notifier.run for kind, notifier in self.notifiers.items()},
            "ringer": self.ringer.run,
            "heartbeat": self.heartbeat.run,
            "activity": self.heartbeat.report_activity,
            "last known": self.last_known.run,
            "housekeeping": self.housekeeping.run,
            "worker requests": self.worker_requests.run,
            "worker reports": self.worker_reports.run,
        }

    def _expect_evidence(self, deliveries: list[Incoming]) -> None:
        for name in {delivery.session for delivery in deliveries} & self.roster.sessions.keys():
            self.watcher.expect(self.roster.sessions[name])
            self.last_known.note_activity(name)
