"""What a session and its host's daemon say to each other, and the coordinator never sees."""

from dataclasses import KW_ONLY, field
from typing import Annotated, Any, Literal

from pydantic import Field

from roger_contract.models.doorbell import Pane
from roger_contract.models.fields import (
    Activity,
    Alias,
    Flag,
    Key,
    Kind,
    Many,
    MessageId,
    Name,
    Path,
    ProcessId,
    SessionId,
    Span,
    UserName,
    WaitSeconds,
    Word,
    Workspace,
)
from roger_contract.states import Evidence, Priority
from roger_contract.wait_seconds import of_tool
from roger_contract.wire import request, response

Version = Annotated[int, Field(strict=True, gt=0, lt=10**9)]
Budget = Annotated[int, Field(strict=True, ge=1000, le=2**31)]


@request
class Transcript:
    format: Word
    """plain, or the name of a harness whose transcripts the daemon reads, such as claude."""
    path: Path
    """The file, which need not exist yet; or the harness's folder of transcripts, to look in."""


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
    no_transcript: Flag = False
    """The harness keeps none, so the session acknowledges by token, even if it had one before. It needs `pid`."""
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
    """The alias that the session was launched with. It succeeds a holder whose process has exited."""
    one_shot: Flag = False
    """This run is for one prompt, as far as is known, so it succeeds nobody. Nor does one that is `ephemeral`."""
    resident: Flag = False
    """The client is itself the agent's process, so the daemon takes its ID for `pid`."""
    display_name: Name | None = None
    ephemeral: Flag | None = None
    """End the session when its process exits."""
    partners: Annotated[Many[ProcessId], Field(max_length=16)] | None = None
    """More processes, any of which keeps the session going after `pid` has exited."""
    command: Flag = False
    """The client is a command that soon exits, so its claims are those of the script that ran it."""
    onlooker: Flag = False
    """Only look. The session is not registered, moved here or made live, and can ask for nothing that acts."""
    succeeds: SessionId | None = None
    """The session that this one continues: it was cleared, or moved to another process under a new ID."""
    cleared: Flag = False
    """Succeed whichever session had this `pid` before."""
    left: Many[SessionId] | None = None
    """Other sessions of this `pid` that it closed while the daemon was away, and so could not `leave`."""
    remind: Flag = False
    """The conversation has lost its context: leave it a quiet briefing on what it holds."""
    rewound: Flag = False
    """The same, found out too late for the turn. If it is idle and owes a task, the briefing wakes it."""
    taken_back_since: Annotated[float, Field(strict=True, ge=0, le=2**40)] | None = None
    """Esc or a rewind has removed what it was shown since this Unix time, or 0 if unknown. A note names that mail."""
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
    wait: WaitSeconds = 0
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
class ToolCall:
    name: Key
    arguments: dict[str, Any] = field(default_factory=dict)
    """As the model wrote them."""
    _: KW_ONLY
    budget: Budget | None = None
    """The most bytes of a result that the harness gives to the model uncut."""
    longest_wait: Span | None = None
    """The most seconds that the call may block, whatever its arguments ask for."""
    id: MessageId | None = None
    """The ID for a message that the call sends, so that the caller knows it even if the answer is lost."""

    @property
    def wait(self) -> float:
        return of_tool(self.name, self.arguments)


@response
class ToolResult:
    text: str
    """To be given to the model unchanged, because it may hold envelopes."""
    failed: bool


@response
class Notification:
    """Pushed to a session's runtime after a commit. It is a hint to call `receive`."""

    event: Literal["mail"] = "mail"
    priority: Priority
    """The most urgent of what arrived."""
    ids: list[MessageId]
