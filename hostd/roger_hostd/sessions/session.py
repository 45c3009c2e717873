"""What the daemon knows of one session: a stored profile, and what matters only while it runs."""

import asyncio
from dataclasses import dataclass, field
from typing import Literal, Protocol

from roger_contract import limits
from roger_contract.envelope import Span
from roger_contract.models.fields import Activity, Kind
from roger_contract.models.link import Registration
from roger_contract.models.local import Notification, Transcript
from roger_contract.states import Evidence
from roger_contract.wire import response
from roger_hostd.machine.processes import Process
from roger_hostd.machine.workdirs import Workdir
from roger_hostd.sessions.bell import Bell
from roger_hostd.sessions.repeats import Repeats
from roger_hostd.timing import Latch

# By message ID: the parts of its envelope that were shown, and when.
Shown = dict[str, list[tuple[Span, float]]]


@response
class Hold:
    """The claims that one request made, and the run that made it."""

    id: str
    workspace: str
    keys: list[str]
    run: list[Process]  # from the inside out. The first that still exists holds the claims


@response
class Profile:
    """What is stored about a session, as JSON. The names and defaults of its fields are part of that format."""

    id: str
    kind: Kind
    workspace: str
    pinned: bool = False  # a script or a person chose the workspace, which no longer follows their folder
    workspace_is_guess: bool = False  # it began while the coordinator was away, in a repository that is new here
    harness: str | None = None
    transcript: Transcript | None = None
    no_transcript: bool = False  # its harness is known to keep none
    standard: Evidence = "token"  # as the coordinator last said: it may know of a transcript on another host
    folder: str | None = None
    branch: str | None = None
    alias: str | None = None  # as the coordinator last said
    launch_alias: str | None = None
    asked_for: str | None = None  # the alias that its present process has asked for, which counts once
    seeks_role: bool = False  # it has yet to try to succeed the holder of `launch_alias`
    formers: tuple[str, ...] = ()  # the sessions that it has succeeded in that way, for a restore
    display_name: str | None = None
    process: Process | None = None
    partners: tuple[Process, ...] = ()  # each takes the place of `process`, if it outlives that
    holds: tuple[Hold, ...] = ()  # which of its runs made which claims
    process_named_at: float = 0
    exited: bool = False
    ephemeral: bool = False
    farewell: Literal["gone", "ended"] | None = None  # what the coordinator has yet to be told
    succeeds: str | None = None  # likewise
    succeeds_at: float = 0  # not before then
    successor: str | None = None
    remind: bool = False  # it is owed a briefing
    rewound: bool = False  # which may wake it, as after a rewind or a succession
    told: dict[str, str] = field(default_factory=dict)  # the guidance that its context has, each with its carrier
    context_since: float = 0  # when it last lost its context
    activity: Activity | None = None
    doorbell: Bell | None = None
    used_at: float = 0  # stored now and then, for clean-up


class Runtime(Protocol):
    """The one connection that has called `listen` for a session, and gets its notifications."""

    def notify(self, notification: Notification) -> None: ...

    def hang_up(self) -> None: ...


@dataclass(eq=False)
class Session:
    profile: Profile
    saved: Profile | None = None  # a copy of it as it was last committed, if that is known
    registered: Registration | None = None  # what the coordinator was last told
    heartbeat_at: float = 0  # when the coordinator last heard that it is live
    moved: bool = False  # to another host, since it was last registered from here
    used_at: float = 0
    requests: int = 0  # in progress
    runtime: Runtime | None = None
    offered: Shown = field(default_factory=dict)  # by its adapter
    fetched: Shown = field(default_factory=dict)  # by its tools, in this turn
    ended_waits: dict[str, str] = field(default_factory=dict)  # by message ID, the wait that it has ended
    repeats: Repeats = field(default_factory=Repeats)
    registering: asyncio.Lock = field(default_factory=asyncio.Lock)
    offering: asyncio.Lock = field(default_factory=asyncio.Lock)
    checking: asyncio.Lock = field(default_factory=asyncio.Lock)
    stamping: asyncio.Lock = field(default_factory=asyncio.Lock)
    _next_change: Latch | None = None

    @property
    def id(self) -> str:
        return self.profile.id

    @property
    def evidence(self) -> Evidence:
        if self.profile.no_transcript:
            return "token"
        return "transcript" if self.profile.transcript else self.profile.standard

    @property
    def workdir(self) -> Workdir | None:
        return Workdir.of(self.profile.folder) if self.profile.folder else None

    @property
    def last_used_at(self) -> float:
        return max(self.used_at, self.profile.used_at)

    @property
    def may_be_archived(self) -> bool:
        """Tell whether it has exited, the coordinator knows that, and its profile says all that still matters."""
        is_lock = self.profile.harness == "lock"  # which is forgotten instead
        is_needed = self.profile.farewell or self.requests or self.runtime or self.moved
        return self.profile.exited and not (is_needed or is_lock)

    def is_live(self, now: float) -> bool:
        """Tell whether its process exists, a run that made claims goes on, or it has been used lately."""
        if self.profile.exited or (self.moved and not self.profile.process):
            return False
        in_use = self.requests or self.runtime or now - self.used_at < limits.HEARTBEAT_SECONDS
        runs = (process for hold in self.profile.holds for process in hold.run)
        return bool(self.profile.process or in_use) or any(map(Process.exists, runs))

    def notify(self, notification: Notification | None = None) -> None:
        """Wake this session's blocked requests, and push the notification to its runtime if there is one."""
        if notification and self.runtime:
            self.runtime.notify(notification)
        if latch := self._next_change:
            self._next_change = None
            latch.set()

    def note_offer(self, message_id: str, span: Span, now: float, *, by_tool: bool = False) -> None:
        """Record an offer, so that `againAfter` leaves it out while it is on its way to the transcript.

        A harness may have given up on a tool call, so a tool's result holds nothing back beyond its own turn.
        """
        if not (by_tool and self.profile.activity == "idle"):
            shown = self.fetched if by_tool else self.offered
            shown[message_id] = [*(offer for offer in shown.get(message_id, []) if offer[0] != span), (span, now)]

    def next_change(self) -> Latch:
        """Return a latch that the next `notify` sets. Take it before looking, so that no change is missed."""
        self._next_change = self._next_change or Latch()
        return self._next_change
