"""What a session and its host's daemon say to each other, and the coordinator never sees."""

from dataclasses import KW_ONLY, field
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from roger_contract.models.claims import Claim
from roger_contract.models.fields import (
    ONE_OR_MORE,
    Activity,
    Alias,
    Flag,
    Key,
    Kind,
    Many,
    MessageId,
    Name,
    PageSize,
    Path,
    Patience,
    Problem,
    SessionId,
    UserName,
    Word,
    Workspace,
)
from roger_contract.models.link import RingOutcome
from roger_contract.patience import of_tool
from roger_contract.states import Evidence, Priority
from roger_contract.wire import request, response

ProcessId = Annotated[int, Field(strict=True, gt=0, lt=2**31)]
Version = Annotated[int, Field(strict=True, gt=0, lt=10**9)]
Budget = Annotated[int, Field(strict=True, ge=1000, le=2**31)]
Rejection = Literal["claim_expired", "already_acknowledged", "message_settled", "foreign_token", "unknown_token"]


@request
class Transcript:
    format: Word
    """plain, or the name of a harness whose transcripts the daemon reads, such as claude."""
    path: Path
    """The file, which need not exist yet; or the harness's folder of transcripts, to look in."""


@request
class Pane:
    terminal: Literal["tmux", "cmux"]
    id: Name
    """A tmux pane's ID, or a cmux surface's."""
    server: Path | None = None
    """The terminal's socket."""
    instance: Name | None = None
    """What tells this run of the terminal from the next, which may use the same socket and IDs."""
    program: Path | None = None
    """The terminal's own command, which the daemon's PATH may lack."""


@request
class Hello:
    _: KW_ONLY
    protocol: Version | None = None
    """The protocol that the client speaks. The default is the daemon's own."""
    oldest_protocol: Version | None = None
    """The oldest that it can work with. The default is any."""
    session: SessionId | None = None
    """An agent's session ID. With no identity at all, the caller is the host's default script."""
    person: Flag = False
    """Act as the host's user."""
    script: UserName | None = None
    """Act as the script of this name."""
    harness: Word | None = None
    transcript: Transcript | None = None
    """Where evidence is found. A session that never names one acknowledges by token."""
    pid: ProcessId | None = None
    """The harness's process. The session is live while it exists."""
    exclusive: Flag = False
    """Refuse, and change nothing, while a runtime is listening for another process than `pid`."""
    follow: Many[ProcessId] | None = None
    """Be whichever session last named the first of these as its `pid`, at each request anew.
    This is for a child of the harness, whose own idea of the session goes stale."""
    pane: Pane | None = None
    """The caller's pane. With no identity but `person`, be the session whose doorbell is there, if there is one.
    With `pid` as well, be the session of that agent, which is given one if it has none."""
    cwd: Path | None = None
    workspace: Workspace | None = None
    alias: Alias | None = None
    """The alias that the session was launched with."""
    display_name: Name | None = None
    ephemeral: Flag | None = None
    """End the session when its process exits."""
    succeeds: SessionId | None = None
    """The session that was cleared to make this one."""
    cleared: Flag = False
    """Succeed whichever session had this `pid` before."""
    remind: Flag = False
    """The conversation has lost its context: leave it a quiet note of what it holds."""
    activity: Activity | None = None


@response
class Address:
    address: str | None = None
    """Absent only while this host has never reached its coordinator."""
    alias: str | None = None
    """Absent until the coordinator has seen this session."""
    workspace: str
    session: str
    kind: Kind
    evidence: Evidence
    online: bool
    protocol: int
    """The daemon's."""


@request
class Receive:
    _: KW_ONLY
    limit: Annotated[int, Field(strict=True, ge=1, le=1_000_000)] | None = None
    """The most messages to return."""
    budget: Budget | None = None
    """The most bytes to return. A longer message comes in parts, over several calls."""
    moment: Literal["any", "idle", "busy"] = "any"
    """busy returns only what is `now`, and the reminder of what the session holds. idle returns nothing unless
    something should wake the session, and nothing while its activity is `working` or `waiting`."""
    again_after: Annotated[float, Field(strict=True, ge=0)] | None = None
    """Leave out what a call with this option returned in the last so many seconds."""
    wait: Patience = 0
    """Seconds to wait if there is nothing to return."""
    peek: Flag = False
    """This will not be shown to the session, so it uses up no note and does not count for `againAfter`."""


@response
class Offer:
    id: str
    line: str
    """An envelope or a part. It counts as evidence only if it stands unchanged, on a line of its own."""
    priority: Priority
    age: float
    guidance: str | None = None


@response
class Mail:
    offers: list[Offer]
    notes: list[str]
    """Reminders. They are not messages, and need no evidence."""
    text: str
    """The offers and notes with guidance around them, ready to be shown to an agent."""
    more: bool


@request
class Fetch:
    _: KW_ONLY
    limit: PageSize = 10
    """The most messages to lease."""
    wait: Patience = 0
    """Seconds to wait if there is no mail."""


@response
class Lease:
    id: str
    envelope: str
    age: float
    guidance: str | None = None
    claim_token: str
    claim_expires_at: datetime


@response
class Leases:
    messages: list[Lease]
    notes: list[str]
    more: bool


@request
class Ack:
    claim_tokens: Annotated[list[Key], Field(min_length=1, max_length=1000), ONE_OR_MORE]
    """The tokens that `fetch` gave."""


@response
class Rejected:
    claim_token: str
    reason: Rejection
    message: str


@response
class Acked:
    acked: list[str]
    rejected: list[Rejected]


@response
class Pending:
    """What still lacks evidence."""

    count: int
    waking: int
    """How many of them, and of the notes, should wake an idle session."""


@request
class Listen:
    _: KW_ONLY
    replace: Flag = False
    """Take the place of the session's present runtime, which is disconnected."""
    fresh: Flag = False
    """This runtime has been shown nothing yet, so `againAfter` should leave nothing out."""


@request
class ActivityChange:
    activity: Activity
    """`waiting` is for a person, as at a permission prompt."""


@request
class Edit:
    paths: Annotated[list[Path], Field(max_length=1000), ONE_OR_MORE]
    """The files that are about to change: absolute, or relative to the session's folder."""


@response
class EditVerdict:
    allowed: bool
    reason: str | None = None
    """What to tell the agent."""
    claim: Claim | None = None


@request
class Doorbell:
    """With nothing in it, it asks how things stand."""

    _: KW_ONLY
    pane: Pane | None = None
    pid: ProcessId | None = None
    """The agent's process, which runs in the pane."""
    prompt: Name | None = None
    """What the agent's input line shows while it is empty, if that is more than a mark like >."""
    off: Flag = False
    """Remove the doorbell."""


@response
class DoorbellState:
    address: str | None = None
    alias: str | None = None
    terminal: str | None = None
    pane: str | None = None
    """Absent if the session has no doorbell."""
    program: str | None = None
    """The name of the agent's process."""
    pid: int | None = None
    last_outcome: RingOutcome | None = None
    obstacle: str | None = None
    """What keeps it from ringing for mail that is waiting."""


@request
class ToolCall:
    name: Key
    arguments: dict[str, Any] = field(default_factory=dict)
    """As the model wrote them."""
    _: KW_ONLY
    budget: Budget | None = None
    """The most bytes of a result that the harness gives to the model uncut."""

    @property
    def wait(self) -> float:
        return of_tool(self.name, self.arguments)


@response
class ToolResult:
    text: str
    """To be given to the model unchanged, because it may hold envelopes."""
    failed: bool


@response
class Backlog:
    session: str
    alias: str | None = None
    pending: int
    oldest: float | None = None
    """The age of the oldest that is not quiet."""
    should_wake: bool
    """Its harness runs, and says that it is idle."""


@response
class Health:
    version: str
    protocol: int
    oldest_protocol: int
    pid: int
    online: bool
    problem: Problem | None = None
    clone: str | None = None
    """Set while another daemon uses this host's credential."""
    sessions: int
    runtimes: int
    queued: int
    oldest_queued: float | None = None
    backlogs: list[Backlog]


@response
class Notification:
    """Pushed to a session's runtime after a commit. It is a hint to call `receive`."""

    event: Literal["mail"] = "mail"
    priority: Priority
    """The most urgent of what arrived."""
    ids: list[MessageId]
