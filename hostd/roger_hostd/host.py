"""The daemon's parts, and how they are wired."""

from collections.abc import Callable, Coroutine
from typing import Any

from roger_contract.models.link import Incoming
from roger_contract.settings import HostSettings
from roger_hostd.alerts import Alerts
from roger_hostd.courier import Courier
from roger_hostd.doorbell.ringer import Ringer
from roger_hostd.evidence import Evidence
from roger_hostd.intake import Intake
from roger_hostd.journal import Journal
from roger_hostd.leases import Leasing
from roger_hostd.link import Link
from roger_hostd.offers import Offers
from roger_hostd.outbox import Outbox
from roger_hostd.reporter import Reporter
from roger_hostd.sender import Sender
from roger_hostd.series import Series
from roger_hostd.sessions.edits import EditGuard
from roger_hostd.sessions.heartbeat import Pulse
from roger_hostd.sessions.notes import Notes
from roger_hostd.sessions.roster import Roster
from roger_hostd.sessions.session import Clock
from roger_hostd.store import Store
from roger_hostd.transcripts.watcher import Watcher
from roger_hostd.upkeep.housekeeping import Housekeeping


class Host:
    def __init__(self, settings: HostSettings, store: Store, journal: Journal, link: Link, clock: Clock) -> None:
        self.settings, self.store, self.journal, self.link, self.clock = settings, store, journal, link, clock
        self.roster = Roster(settings, store, link, clock)

        # Out
        self.series = Series(link, journal)
        courier = Courier(self.series, self.roster)
        self.outbox = Outbox(store, link, courier, journal, self.roster, clock)
        self.sender = Sender(courier, self.outbox)

        # In
        self.reporter = Reporter(store, link)
        self.intake = Intake(settings.host_id, store, link, self.roster, self.reporter, clock)
        self.evidence = Evidence(store, self.reporter, clock)
        self.watcher = Watcher(self.evidence, clock)
        notes = Notes(store, link, self.roster)
        self.offers = Offers(store, self.evidence, self.watcher, self.reporter, notes, clock)
        self.leasing = Leasing(store, self.reporter, notes, clock)
        self.alerts = Alerts(settings.notify_command)
        self.ringer = Ringer(store, self.roster, self.intake, self.evidence, self.reporter, clock)

        self.pulse = Pulse(self.roster, link, self.outbox, self.evidence, self.reporter, clock)
        self.edit_guard = EditGuard(settings, self.intake)
        self.housekeeping = Housekeeping(store, self.roster, self.outbox, self.evidence, self.leasing, clock)

        self.series.on_history_lost = self.outbox.recover
        self.roster.on_succession = self.outbox.witness_succession
        self.intake.on_connect += [self.pulse.prompt, self.outbox.reconnected]
        self.intake.on_mail += [self.alerts.consider, self._expect_evidence, self.ringer.consider]
        self.intake.on_nudge += [self.ringer.nudge]

    async def load(self) -> None:
        await self.roster.load()
        await self.outbox.load()

    def loops(self) -> dict[str, Callable[[], Coroutine[Any, Any, None]]]:
        return {
            "sender": self.sender.run,
            "outbox": self.outbox.run,
            "journal": self.journal.run,
            "link": lambda: self.link.mend(self.pulse.prompt, self.outbox.prompt, self.reporter.prompt),
            "intake": self.intake.run,
            "reporter": self.reporter.run,
            "watcher": self.watcher.run,
            "alerts": self.alerts.run,
            "ringer": self.ringer.run,
            "heartbeat": self.pulse.run,
            "activity": self.pulse.relay_activity,
            "housekeeping": self.housekeeping.run,
        }

    def _expect_evidence(self, deliveries: list[Incoming]) -> None:
        for name in {delivery.session for delivery in deliveries} & self.roster.sessions.keys():
            self.watcher.expect(self.roster.sessions[name])
