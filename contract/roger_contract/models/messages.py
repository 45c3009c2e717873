from dataclasses import KW_ONLY, field
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_contract.models.attachments import Attachment, FilePaths, NewAttachments
from roger_contract.models.attention import Need
from roger_contract.models.claims import Claim, ClaimEvent, Disk
from roger_contract.models.fields import (
    ONE_OR_MORE,
    Body,
    ClaimKeys,
    Count,
    Data,
    Dependencies,
    Flag,
    Key,
    MaybeOffline,
    MemberKind,
    MessageId,
    MessageRef,
    MessageType,
    Moment,
    Name,
    Note,
    PageSize,
    Recipient,
    Span,
    Subject,
    WaitSeconds,
    Workspace,
)
from roger_contract.models.git import GitFacts
from roger_contract.models.nostr import Crossing
from roger_contract.models.queues import Handover
from roger_contract.models.sessions import Presence
from roger_contract.states import Evidence, Move, Priority, Signal, State, TaskState
from roger_contract.wait_seconds import DEFAULT_WAIT
from roger_contract.wire import request, response


@request
class Content:
    """What a new message and a reply have in common."""

    _: KW_ONLY
    subject: Subject | None = None
    """A line for lists. The default is the start of the body."""
    type: MessageType | None = None
    """A free word. request, delegate and blocker make a task."""
    data: Data = None
    """Any JSON, for programs."""
    attach: FilePaths | None = None
    """Files to send along: up to 16, of up to 64 MiB each."""
    attachments: NewAttachments | None = None
    """Over HTTP, in place of `attach`: files that you have uploaded. The daemon fills this in."""
    priority: Priority | None = None
    """normal wakes an idle session, now also arrives between a busy one's tools, quiet wakes nobody."""
    expires_in: Span | None = None
    """Withdraw it if it has not been delivered after this many seconds."""
    task: Flag | None = None
    """It needs an answer: a result or a nack."""
    deadline: Span | None = None
    """Be told if the task is still open after this many seconds."""
    claims: ClaimKeys | None = None
    """Hand this claim over with the task."""
    key: Key | None = None
    """An idempotency key: sending again with it makes no second message."""
    id: MessageId | None = None
    """The message's ID, for a client that mints its own."""
    branch: Name | None = None
    """The branch that a task names. The daemon fills in yours."""
    commit: Name | None = None
    """The commit that a task names. The daemon fills in yours."""
    disk: Disk | None = None
    """What your disk says about the claims. The daemon fills this in."""


@request
class Send(Content):
    to: Recipient
    """An alias, alias@workspace, an address, @me, +queue, '#room', or everyone: '*', '*@workspace', '*@*'."""
    body: Body
    """The text, up to 64 KiB."""
    _: KW_ONLY
    await_recipient: WaitSeconds = 0
    """Seconds to wait for a recipient that is still starting."""
    after: Dependencies | None = None
    """Hold this task back until that one is done, and cancel it if that one ends otherwise. Up to 100."""


@request
class Reply(Content):
    re: MessageRef
    """The message that you answer."""
    body: Body = ""
    """The text, up to 64 KiB."""
    _: KW_ONLY
    move: Literal["ack", "progress", "result", "nack", "fail"] | None = None
    """For a task: ack accepts it, progress reports, result finishes it, nack declines it, fail says it did not work."""


@request
class About:
    id: MessageRef
    """A message's ID, or its short ID."""


@request
class Cancel(About):
    reason: Note | None = None
    """Why, for the recipient."""


@request
class Ping:
    to: Recipient
    """The session to wake."""


@request
class Wait:
    ids: Annotated[list[MessageRef], Field(min_length=1, max_length=100), ONE_OR_MORE]
    """The messages to wait for."""
    _: KW_ONLY
    any: Flag = False
    """Return once one is finished, instead of all."""
    until: Literal["delivered", "answered"] | None = None
    """The default is a task's answer, and any other message's delivery."""
    timeout: WaitSeconds = DEFAULT_WAIT
    """Seconds until it gives up."""
    await_recipient: WaitSeconds = 0
    """Seconds for which a task's owner may be gone, if that is to be more than 20."""
    wait_id: MessageId | None = None
    """Any UUID. A wait that is asked again under the same one is ended by the same mail."""


@request
class InboxQuery:
    _: KW_ONLY
    after: Count = 0
    """Continue from the `next` of an earlier page."""
    limit: PageSize = 50
    """The most messages to return, oldest first."""
    pending: Flag = False
    """Only what is not delivered yet."""


@request
class ThreadQuery(About):
    _: KW_ONLY
    after: Count = 0
    """Continue from the `next` of an earlier page."""
    limit: PageSize = 200
    """The most messages to return, oldest first."""


@request
class LogQuery:
    _: KW_ONLY
    sender: Recipient | None = None
    """Only from this session."""
    to: Recipient | None = None
    """Only to this session."""
    type: MessageType | None = None
    """Only of this type."""
    state: State | None = None
    """Only with a delivery in this state."""
    workspace: Workspace | None = None
    """Only from or to this workspace."""
    since: Moment | None = None
    """Start at this time: 10m, 2h, 3d, yesterday, monday, 14:30, 2026-03-01, '2026-03-01 14:30'."""
    with_claims: Flag = False
    """Add claims' comings and goings. The command does, but for --json, --to, --type and --state."""
    after: Count | None = None
    """Continue from the `next` of an earlier page. The default is the latest page."""
    limit: PageSize = 50
    """The most messages to return."""
    wait: WaitSeconds = 0
    """Seconds to wait if there is nothing to return."""


@response
class Refusal:
    to: str
    code: str
    message: str


@response
class Caution:
    """It was accepted, but its sender should know this."""

    code: str
    """held, mention_gated, mention_unknown, became_reaction, recipient_gone, inbox_full, unread, unjournalled,
    unpushed, no_members, no_addressee, several_owners, not_owner, still_open, answered, dependency_failed or
    version_mismatch."""
    message: str
    to: str | None = None


@response
class Task:
    state: TaskState
    owner: str | None = None
    """Absent while a job is in its queue."""
    owner_name: str | None = None
    """In a status: the owner's alias@workspace, as it is now or was when the task ended."""
    progress: str | None = None
    deadline: datetime | None = None
    queue: str | None = None
    """Set for a job."""
    git: GitFacts | None = None
    """In a status: what its result or failure was stamped with, unless `answer` has that."""


@response
class Sent:
    id: str
    state: State
    to: str | None = None
    sent: list[str] | None = None
    """For a broadcast or a post: who got a copy."""
    refused: list[Refusal] | None = None
    """For those: each addressee who did not, because of a limit or `allowBots`."""
    cautions: list[Caution] | None = None
    task: Task | None = None
    repeat: bool | None = None
    """True if this was accepted before, and nothing new was sent."""
    names: dict[str, str] | None = None
    """The alias@workspace for each address in `sent`, `refused`, `cautions` and `task`."""


@response
class Terms:
    """What an envelope says of its task."""

    owner: str | None = None
    """Set in a room, where others see it too."""
    branch: str | None = None
    commit: str | None = None
    pushed: bool | None = None
    """False if the commit was known not to be pushed, and otherwise absent."""
    deadline: datetime | None = None
    claims: list[str] | None = None
    queue: str | None = None
    """The queue that it was sent to."""


@response
class Envelope:
    """A delivery as its recipient sees it. The keys stand in this order."""

    id: str
    to: str
    """The recipient's address."""
    priority: Priority = "normal"
    signal: Signal | None = None
    """For a post: whether it addresses the recipient, nobody, or somebody else."""
    handover: Handover | None = None
    sender: str
    """The sender's address."""
    sent_at: datetime
    room: str | None = None
    type: str | None = None
    re: str | None = None
    """The ID of the message that it answers."""
    thread: str | None = None
    """The ID of the thread's first message."""
    move: Move | None = None
    expires_at: datetime | None = None
    from_address: str
    """The sender's alias@workspace, when it was sent."""
    from_kind: MemberKind
    outranks_agents: bool | None = None
    """True if a person wrote it, or a guest who is allowed as one."""
    broadcast_address: str | None = None
    task: Terms | None = None
    """Set, even if empty, when it needs an answer."""
    git: GitFacts | None = None
    """For a result or a failure that was sent from a checkout."""
    subject: str | None = None
    body: str
    data: Any = None
    attachments: list[Attachment] | None = None


@response
class Part:
    """A run of an envelope that is too long to be shown whole."""

    id: str
    offset: int
    """Where `text` starts, in bytes of UTF-8."""
    total: int
    """The envelope's length, in bytes."""
    text: str


@response
class Flow:
    """A task's move, as a room with `taskFlows` shows it. It holds none of anybody's words."""

    task: str
    """The task's ID."""
    state: TaskState
    """The state that the move led to. Each report of progress is `accepted`."""
    owner_name: str | None = None
    """The owner's alias@workspace at the time. Absent while a job is in its queue."""
    opened_here: bool = False
    """True if the task is a post of this room, and false if a post only named it."""


@response
class Message(Envelope):
    """An envelope's fields, and what has become of it."""

    subject: str = field()  # always there, unlike an envelope's
    to_name: str | None = None
    """The recipient's alias@workspace, when it was sent."""
    reactions: dict[str, list[str]] | None = None
    state: State
    task_state: TaskState | None = None
    flow: Flow | None = None
    """Set only on the coordinator's line about a task, in a room. No sender can set it."""
    held_from: list[str] | None = None
    """For a post: the alias@workspace of each member from whom a guard still holds it."""
    envelope: str | None = None
    """The exact line. Lists leave it out."""

    def attachment(self, name: str) -> Attachment:
        """Return the attachment of this name."""
        by_name = {attachment.name: attachment for attachment in self.attachments or ()}
        if name not in by_name:
            others = ", ".join(map(repr, by_name)) or "none"
            raise RogerError("not_found", f"{ids.short(self.id)} has no attachment {name!r}. It has {others}.")
        return by_name[name]


@response
class Messages(MaybeOffline):
    messages: list[Message]
    next: int | None = None
    """Pass this as `after` for what follows."""
    claims: list[ClaimEvent] | None = None
    """From `log` with `withClaims`: what happened to claims over the same stretch, oldest first."""


@response
class Delivery:
    to: str
    to_name: str | None = None
    """The recipient's alias@workspace, when the message was sent."""
    state: State
    seq: int | None = None
    evidence: Evidence | None = None
    reason: str | None = None
    why: str | None = None
    """Why it is not delivered yet."""
    settled_at: datetime | None = None
    doorbell: str | None = None
    """What came of the last ring. It never counts as delivery."""


@response
class Status:
    id: str
    state: State
    """That of the least advanced delivery."""
    evidence: Evidence | None = None
    reason: str | None = None
    why: str | None = None
    """Why it is waiting, or not delivered yet. In the result of `wait`, also why a delivered task is still open."""
    deliveries: list[Delivery]
    relay: Crossing | None = None
    """From `status`, for a post in a linked room: whether the relay took it."""
    task: Task | None = None
    answer: Message | None = None
    """In the result of `wait`: the reply that was waited for."""


@response
class Waited(MaybeOffline):
    outcome: Literal["finished", "timeout", "question", "interrupted", "owner_gone"]
    succeeded: bool = False
    """True if it is `finished`, with each task done and each other message delivered or answered."""
    messages: list[Status]
    question: Message | None = None
    """Somebody that you wait for is waiting for your answer to this."""
    interruption: Message | None = None
    """Mail that cannot wait: it is `now`, or from a person."""


@response
class Filed:
    filed: int
    """How many messages were put away."""


@response
class Item:
    id: str
    short_id: str
    peer: str
    """The other side, by a name that can be sent to."""
    live: bool
    presence: Presence
    subject: str
    type: str | None = None
    age: float
    status: Literal["unread", "waiting", "unacked", "accepted"]
    state: State
    progress: str | None = None
    deadline: datetime | None = None


@response
class Agenda(MaybeOffline):
    needs_me: list[Item]
    waiting_for: list[Item]
    claims: list[Claim]
    rooms: list[str]
    linked_rooms: list[str] | None = None
    """Those of `rooms` that a Nostr relay can read."""
    queues: list[str] | None = None
    more: bool
    """Whether a list was cut short."""
    attention: list[Need] | None = None
    """For a person: all that needs them, the most urgent first."""
