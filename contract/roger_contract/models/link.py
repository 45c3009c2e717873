"""What passes between a daemon and the coordinator, and no session sees."""

from dataclasses import KW_ONLY, field
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from roger_contract import limits
from roger_contract.models.attention import ChannelState
from roger_contract.models.claims import Claim, ClaimPlace
from roger_contract.models.fields import (
    Activity,
    Alias,
    Count,
    Flag,
    Kind,
    Many,
    MessageId,
    Name,
    Note,
    Path,
    Problem,
    SessionId,
    UserName,
    WaitSeconds,
    Word,
    Workspace,
)
from roger_contract.models.git import GitFacts
from roger_contract.models.sending import Reply, Send, Sent
from roger_contract.states import Evidence, Priority
from roger_contract.wire import invalid, request, response

SESSION_HEADER = "Roger-Session"
WORKSPACE_HEADER = "Roger-Workspace"  # percent-encoded
ONLOOKER_HEADER = "Roger-Onlooker"  # the user of a session that only looks, and need not be registered
DAEMON_HEADER = "Roger-Daemon"  # the ticket that its last stream gave it
NEW_DAEMON = "new"  # in place of a ticket, before the first
STREAM_PATH = "/v1/stream"

RingOutcome = Literal["submitted", "pasted_not_submitted", "no_live_surface"]


@request
class Registration:
    _: KW_ONLY
    session: SessionId
    workspace: Workspace
    """For a new session. One that is known keeps its own."""
    kind: Kind = "agent"
    harness: Word | None = None
    evidence: Evidence = "token"
    """It can be raised to `transcript` later. Only `noTranscript` lowers it."""
    no_transcript: Flag = False
    """Its harness is known to keep none."""
    user: UserName = "me"
    """Whom `@me` means to this session."""
    folder: Path | None = None
    branch: Name | None = None
    alias: Alias | None = None
    """The alias that it was launched with. If that is taken, it gets another and is told."""
    display_name: Name | None = None
    succeeds: SessionId | None = None
    """The session whose conversation was cleared to make this one, and whose holdings it inherits."""
    seeks_role: Flag = False
    """It has just been launched, and succeeds the holder of `alias` if that has exited."""
    formers: Annotated[Many[SessionId], Field(max_length=limits.FORMERS)] | None = None
    """After a restore: the role's earlier holders. It takes over from those that the restore has forgotten too."""
    exited: Flag = False
    """Its process is gone, and only what that left behind speaks for it. It is not live, and has not resumed."""


@request
class RollCall:
    _: KW_ONLY
    workspace: Workspace
    alias: Alias
    number: Count | None = None
    """From the last answer: wait for that question to be answered, and ask no new one."""
    wait: WaitSeconds = 0


@response
class RollCalled:
    number: int | None = None
    """Set while the holder's host has yet to answer."""


@request
class Project:
    """A repository, by what all its clones and forks have in common."""

    _: KW_ONLY
    names: Annotated[Many[Workspace], Field(min_length=1, max_length=8)]
    """What its workspace may be called, the shortest first."""
    origin: Name | None = None
    """The hash of its origin, in a form that is the same however that is spelt."""
    root: Name | None = None
    """Its root commit."""


@response
class Placed:
    workspace: str


@request
class Beat:
    session: SessionId
    activity: Activity | None = None


@request
class Heartbeat:
    _: KW_ONLY
    live: Many[Beat] = field(default_factory=list)
    gone: Many[SessionId] = field(default_factory=list)
    """Their process has exited, and they may resume."""
    ended: Many[SessionId] = field(default_factory=list)
    """Ephemeral sessions whose process has exited."""


@response
class HeartbeatAnswer:
    unknown: list[str]
    """Live sessions that are not registered on this host."""
    postponed: list[str] = field(default_factory=list)
    """Sessions that were not ended, because they may live on under another daemon. Say it again later."""
    clones: list[str] = field(default_factory=list)
    """Where other daemons with this host's credential connect from."""


@request
class Outgoing:
    _: KW_ONLY
    session: SessionId
    workspace: Workspace | None = None
    queued_for: Annotated[float, Field(strict=True, ge=0, le=100 * limits.LONGEST_SPAN)] | None = None
    """Seconds spent in the outbox. Nobody waits for such a verdict, so a refusal becomes a notice."""
    stub: Annotated[str, Field(max_length=limits.BATCH_BYTES)] | None = None
    """From the verdict that once accepted it. It gets the same recipients and envelope again, past every limit."""
    cancelled: Note | None = None
    """It was cancelled, for this reason. If it was never accepted, only that is recorded."""
    behind: Many[Name] | None = None
    """The `lanes` from refusals of this session's earlier sends that still wait. If it shares one, it waits too."""
    git: GitFacts | None = None
    """For a result or a failure. It is beside the reply, where no session can set it."""
    upload_failed: Note | None = None
    """Why its files cannot be uploaded. With a `stub` it is accepted without them, and otherwise refused for this."""
    unpushed: Flag = False
    """For a task: no remote-tracking branch holds the commit that it names."""
    send: Send | None = None
    reply: Reply | None = None

    def __post_init__(self) -> None:
        if (self.send is None) == (self.reply is None):
            raise invalid("Each item needs either send or reply.")

    @property
    def content(self) -> Send | Reply:
        content = self.send or self.reply
        assert content is not None
        return content

    @property
    def message_id(self) -> str:
        """The ID of its message, which a daemon mints before anything else if the client has not."""
        return self.content.id or ""


@request
class Position:
    """A place in a host's series of batches."""

    fleet: Name
    """Stays the same through backups and restores."""
    number: Count


@request
class Batch:
    items: Annotated[Many[Outgoing], Field(max_length=limits.BATCH_ITEMS)]
    after: Position | None = None
    """That of the last answer, for a host that keeps a journal. If it is forgotten, the batch fails."""
    caught_up: Flag = False
    """The host has nothing left to send from before it connected. After a restore, jobs wait for this."""


@response
class Verdict:
    sent: Sent | None = None
    stub: str | None = None
    """Opaque, for the host's journal."""
    error: Problem | None = None


@response
class Verdicts:
    verdicts: list[Verdict]
    position: Position | None = None
    """Set if the batch had an `after`."""


@request
class Receipt:
    """The host has committed every delivery of this session up to this one."""

    session: SessionId
    epoch: Count
    seq: Count
    id: MessageId


@request
class Outcome:
    session: SessionId
    id: MessageId
    seq: Count
    state: Literal["delivered", "dead"]
    evidence: Evidence | None = None
    reason: Note | None = None


@request
class Ring:
    session: SessionId
    id: MessageId
    outcome: RingOutcome


@request
class Report:
    _: KW_ONLY
    receipts: Many[Receipt] = field(default_factory=list)
    outcomes: Many[Outcome] = field(default_factory=list)
    rings: Many[Ring] = field(default_factory=list)
    directives: Many[Count] = field(default_factory=list)
    """The directives that have been carried out."""
    exited: Many[SessionId] = field(default_factory=list)
    """In answer to a roll call: sessions whose process has exited, and whose evidence is all reported."""


@response
class Introduction:
    """The coordinator, and whom it takes the caller for."""

    version: str
    protocol: int
    namespace: str
    host: str
    time: datetime
    channels: list[ChannelState] = field(default_factory=list)
    """How people are notified."""


@response
class Incoming:
    session: str
    epoch: int
    """Grows each time that the session moves, which winds its cursor back."""
    seq: int
    id: str
    priority: Priority
    sent_at: float
    expires_at: float | None = None
    alert: Flag = False
    """Whether a person should hear of it. If it is not on their list, the host's `notifyCommand` runs."""
    signal: str | None = None
    from_person: Flag = False
    envelope: str


@response
class Directive:
    """Something to do about deliveries that the host may already hold."""

    number: int
    kind: Literal["recall", "moved", "nudge", "roll_call"]
    session: str
    id: str | None = None
    seq: int | None = None
    epoch: int | None = None


@response
class Event:
    """One event of a host's stream. The first introduces the stream, and has nothing else."""

    namespace: str | None = None
    host: str | None = None
    ticket: str | None = None
    replay: bool | None = None
    """In the first event: all unsettled deliveries follow. Ask for that again until a stream has caught up."""
    deliveries: list[Incoming] | None = None
    directives: list[Directive] | None = None
    workspaces: list[str] | None = None
    """Those that the host has sessions in. It comes with `claims`: when the stream starts, and when they change."""
    claims: list[Claim] | None = None
    """Every active path claim of those workspaces."""
    changed_claims: list[Claim] | None = None
    """Those that are new or have changed since. Each replaces any with the same workspace and key."""
    ended_claims: list[ClaimPlace] | None = None
    notifications: bool | None = None
    """There may be something new to take with `notifications`."""
    worker_requests: bool | None = None
    """Requests wait for this host. It takes them with `worker_requests`."""
    caught_up: bool | None = None
